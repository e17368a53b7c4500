#!/usr/bin/env bash
# `make image`: build the Dockerfile with buildah, then run the image and send it a review.
set -euo pipefail
image=$1
shift

buildah build --tag "$image" "$@" .

container=$(buildah from --pull-never "$image")
trap 'buildah rm "$container" >/dev/null' EXIT
buildah run "$container" -- python - < sandbox/image_check.py
