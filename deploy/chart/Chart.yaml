apiVersion: v2
name: foresail
description: Foresail's controller, which serves Argo CD's Applications, and its web UI
type: application
version: 0.1.0
kubeVersion: ">=1.29.0-0"
