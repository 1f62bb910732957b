version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Data flows one way: each stage may import only these of the others.
    depguard:
      rules:
        leaves:
          files: ["**/event/*.go", "**/shim/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/omptel/omptel, desc: see docs/architecture.md}]
        config:
          files: ["**/config/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/omptel/omptel, desc: see docs/architecture.md}]
          allow:
            - github.com/omptel/omptel/text/terminal
        mapping:
          files: ["**/mapping/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/omptel/omptel, desc: see docs/architecture.md}]
          allow:
            - github.com/omptel/omptel/event
            - github.com/omptel/omptel/shim
            - github.com/omptel/omptel/mapping/
            - github.com/omptel/omptel/pool
        decoders:
          files: ["**/mapping/*/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/omptel/omptel, desc: see docs/architecture.md}]
          allow:
            - github.com/omptel/omptel/event
            - github.com/omptel/omptel/shim
            - github.com/omptel/omptel/mapping/scope
            - github.com/omptel/omptel/mapping/flow
            - github.com/omptel/omptel/mapping/source
            - github.com/omptel/omptel/mapping/timeline
            - github.com/omptel/omptel/mapping/device
            - github.com/omptel/omptel/text/mangled
            - github.com/omptel/omptel/awake
            - github.com/omptel/omptel/pool
        totals-and-analysis:
          files: ["**/keep/*.go", "**/totals/*.go", "**/analysis/*.go", "**/analysis/*/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/omptel/omptel, desc: see docs/architecture.md}]
          allow:
            - github.com/omptel/omptel/event
            - github.com/omptel/omptel/pool
            - github.com/omptel/omptel/text/units
        spans:
          files: ["**/spans/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/omptel/omptel, desc: see docs/architecture.md}]
          allow:
            - github.com/omptel/omptel/event
            - github.com/omptel/omptel/keep
            - github.com/omptel/omptel/totals
            - github.com/omptel/omptel/analysis
            - github.com/omptel/omptel/pool
        metrics:
          files: ["**/metrics/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/omptel/omptel, desc: see docs/architecture.md}]
          allow:
            - github.com/omptel/omptel/event
            - github.com/omptel/omptel/totals
            - github.com/omptel/omptel/spans
        exporter:
          files: ["**/exporter/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/omptel/omptel, desc: see docs/architecture.md}]
          allow:
            - github.com/omptel/omptel/config
            - github.com/omptel/omptel/spans
            - github.com/omptel/omptel/awake
            - github.com/omptel/omptel/text/terminal
            - github.com/omptel/omptel/storage/tracefile
            - github.com/omptel/omptel/text/units
        report:
          files: ["**/report/*.go", "**/report/*/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/omptel/omptel, desc: see docs/architecture.md}]
          allow:
            - github.com/omptel/omptel/event
            - github.com/omptel/omptel/spans
            - github.com/omptel/omptel/analysis/profile
            - github.com/omptel/omptel/analysis/devices
            - github.com/omptel/omptel/text/cpulist
            - github.com/omptel/omptel/text/mangled
            - github.com/omptel/omptel/report
            - github.com/omptel/omptel/text/terminal
            - github.com/omptel/omptel/storage/tracefile
            - github.com/omptel/omptel/text/units
    govet:
      # The ring reader turns addresses in shared memory into pointers on purpose.
      disable: [unsafeptr]
    misspell:
      ignore-rules: [rela] # a kind of ELF section
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [comments, std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
