apiVersion: v2
name: cryproc
description: Runs cryproc once or on a schedule, with workers that come and go as pods.
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
