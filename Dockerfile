# Any image with Python 3.11 or later and its venv module will do. Pin yours by digest.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/gangkeeper
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY webhook webhook
RUN /opt/gangkeeper/bin/pip install --no-cache-dir --only-binary :all: --constraint constraints.txt . \
 && /opt/gangkeeper/bin/pip uninstall --yes pip setuptools

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="gangkeeper" \
      org.opencontainers.image.description="Admission webhook for gang-scheduled AI jobs" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /opt/gangkeeper /opt/gangkeeper
ENV PATH=/opt/gangkeeper/bin:$PATH PYTHONDONTWRITEBYTECODE=1
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["gangkeeper"]
CMD ["serve", "--bind=:8443"]
