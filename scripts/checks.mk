# The linters and the tests. Each target first installs the Debian 12 packages that it lacks.

.PHONY: lint lint-go lint-c lint-shell format test test-all test-unit test-e2e test-matrix test-backends

LLVM19_PACKAGES = gcc g++ libc6-dev clang-19 clang-tools-19 libomp-19-dev
LLVM22_PACKAGES = clang-22 clang-tools-22 llvm-22 liboffload-22 liboffload-22-dev
MPI_PACKAGES = openmpi-bin libopenmpi-dev mpich libmpich-dev
LINT_PACKAGES = git clang-format-19 clang-tidy-19 shellcheck $(LLVM19_PACKAGES)
TEST_PACKAGES = $(LINT_PACKAGES) $(LLVM22_PACKAGES) $(MPI_PACKAGES) libclang-rt-19-dev \
	flang-19 gfortran chromium-headless-shell gcc-aarch64-linux-gnu libc6-dev-arm64-cross procps \
	python3 python3-pandas python3-matplotlib libopenblas0-openmp lmod rpm libtrilinos-kokkos-dev

# Narrow these to check less: make lint-go GO_PACKAGES=./spans/...
GO_PACKAGES = ./...
OWN_FILES = find . \( -name .git -o -name .cache -o -path ./build -o -path ./dist -o -path ./$(BUILD) \) -prune -o -type f
C_FILES = $(shell $(OWN_FILES) \( -name '*.[ch]' -o -name '*.[ch]pp' \) ! -path '*/third_party/*' -print)
SHELL_FILES = $(shell $(OWN_FILES) \( -perm -u+x -o -name '*.sh' -o -name '*.sbatch' \) -print | \
	xargs grep -Il '^\#!.*sh$$')

# A -j of the user's prevails.
IN_PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,--jobs "$$(nproc)")

lint: ## Run the formatters' checks and the linters
	@scripts/install-packages $(LINT_PACKAGES)
	@$(MAKE) --no-print-directory $(IN_PARALLEL) lint-go lint-c lint-shell

lint-go:
	@unformatted=$$("$$($(GO) env GOROOT)/bin/gofmt" -l .) && [ -z "$$unformatted" ] || \
		{ echo "gofmt would change:" $$unformatted; exit 1; }
	$(GO) vet $(GO_PACKAGES)
	linter=$$(scripts/go-tool golangci-lint) && "$$linter" run $(GO_PACKAGES)

# clang-tidy is slow, so a stamp records that a source has passed with these headers and settings.
TIDY = clang-tidy-19 --quiet $(1) -- $(SHIM_CFLAGS) $(TIDY_FLAGS) -fno-caret-diagnostics
TIDY_STAMPS = $(patsubst %,$(BUILD)/.tidy/%.passed,$(sort $(TIDY_SOURCES)))
-include $(wildcard $(TIDY_STAMPS:=.d))

lint-c: $(TIDY_STAMPS)
	@echo clang-format-19 --dry-run --Werror ...
	@clang-format-19 --dry-run --Werror $(C_FILES)

$(TIDY_STAMPS): $(BUILD)/.tidy/%.passed: % .clang-tidy $(BUILD)/.tidy/settings
	@echo clang-tidy-19 $<
	@mkdir -p $(@D)
	@clang-19 -M -MP -MT $@ -MF $@.d $(SHIM_CFLAGS) $(TIDY_FLAGS) $<
	@$(call TIDY,$<)
	@touch $@

$(BUILD)/.tidy/settings: FORCE
	$(call record,$(TIDY) $(shell clang-tidy-19 --version | grep version))

lint-shell:
	shellcheck $(SHELL_FILES)

format: ## Format the Go and C sources in place
	"$$($(GO) env GOROOT)/bin/gofmt" -w .
	clang-format-19 -i $(C_FILES)

# Tests run make themselves, and must not inherit this one's variables.
TEST_ENV = env -u MAKEFLAGS -u MAKELEVEL OMPTEL_TEST_PREFIX="$$(cd $(BUILD) && pwd)"
# It ends with the numbers of tests that ran, failed and were skipped, and with the reason for each skip.
run_suites = gotestsum=$$(scripts/go-tool gotestsum) && $(TEST_ENV) TEST_FLAGS=$(call quote,$(TEST_FLAGS)) \
	"$$gotestsum" --format pkgname --ignore-non-json-output-lines --raw-command -- scripts/test-suites $(1)

test: ## Run the linters and the tests, except the slow ones and those that need a server or a GPU
	@scripts/install-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory $(IN_PARALLEL) lint-go lint-c lint-shell build
	@$(call run_suites,unit e2e)

test-all: test ## Also run the slow tests and those that need a server
	@scripts/install-packages iproute2
	@$(call run_suites,matrix backends)

test-unit test-e2e: test-%: build
	@$(call run_suites,$*)

test-matrix: build ## Test the packages, arm64, sanitizer builds, Go's race detector, LLVM 22 and millions of regions
	@$(call run_suites,matrix)

test-backends: ## Test against a real collector, Jaeger and Prometheus, which the first run compiles
	@scripts/install-packages $(LLVM19_PACKAGES) $(MPI_PACKAGES) iproute2
	@$(MAKE) --no-print-directory build
	@$(call run_suites,backends)
