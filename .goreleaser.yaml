# scripts/release.sh runs this, and adds the chart and the plain manifests to dist/.
version: 2
project_name: foresail

builds:
  - main: ./cmd/foresail
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [kustomize_disable_go_plugin_support]
    ldflags: ["-s -w {{ .Env.FORESAIL_LDFLAGS }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - LICENSE
      - README*
      - docs
      - examples
      - deploy/install.yaml
      - deploy/crds/*.yaml
      - deploy/chart/*.*
      - deploy/chart/templates
      - deploy/chart/files/default-project.yaml
      - deploy/chart/files/alerts.yaml
      - deploy/chart/files/dashboard.json
      # Copies in place of the chart's symbolic links, so that it works wherever it is unpacked.
      - src: deploy/crds/*.yaml
        dst: deploy/chart/files

snapshot:
  version_template: "{{ .Env.FORESAIL_VERSION }}"

checksum:
  name_template: checksums.txt

# The archives are built here and published by hand.
release:
  disable: true
changelog:
  disable: true
