- id: gangkeeper
  name: gangkeeper check
  description: Refuse the gang-scheduled AI jobs that the cluster would refuse.
  # A commit may well change only files of other kinds.
  entry: gangkeeper check --allow-empty
  language: python
  files: \.(ya?ml|json)$
  exclude: (^|/)(templates/|\.)
  # In one run, so that a job finds a runtime or a queue that is committed with it.
  require_serial: true
