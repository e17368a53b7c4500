apiVersion: v2
name: gangkeeper
description: Admission webhook for gang-scheduled AI jobs
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"  # For match conditions.
