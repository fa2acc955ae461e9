version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - forbidigo
  settings:
    forbidigo:
      forbid:
        - pattern: ^[tb]\.Skip(f|Now)?$
          msg: skip through testenv.Need or testenv.Missing, which CI can forbid
  exclusions:
    presets:
      - std-error-handling # Close, Remove and printing
    rules:
      - path: ^infra/testenv/
        linters: [forbidigo]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
