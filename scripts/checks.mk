# The linters and the tests. Each target first installs the Debian 12 packages that it lacks.

.PHONY: lint lint-go lint-c lint-shell format test test-unit test-e2e test-llvm22 test-backends

LLVM19_PACKAGES = gcc g++ libc6-dev clang-19 clang-tools-19 libomp-19-dev
LLVM22_PACKAGES = clang-22 clang-tools-22 llvm-22 liboffload-22 liboffload-22-dev
MPI_PACKAGES = openmpi-bin libopenmpi-dev mpich libmpich-dev
LINT_PACKAGES = git clang-format-19 clang-tidy-19 shellcheck $(LLVM19_PACKAGES)
TEST_PACKAGES = $(LINT_PACKAGES) $(LLVM22_PACKAGES) $(MPI_PACKAGES) libclang-rt-19-dev \
	flang-19 gfortran chromium gcc-aarch64-linux-gnu libc6-dev-arm64-cross procps \
	python3 python3-pandas python3-matplotlib libopenblas0-openmp lmod rpm libtrilinos-kokkos-dev

# Narrow these to check less: make lint-go GO_PACKAGES=./spans/...
GO_PACKAGES = ./...
OWN_FILES = find . \( -name .git -o -name .cache -o -path ./build -o -path ./dist -o -path ./$(BUILD) \) -prune -o -type f
C_FILES = $(shell $(OWN_FILES) \( -name '*.[ch]' -o -name '*.[ch]pp' \) -print)
SHELL_FILES = $(shell $(OWN_FILES) \( -perm -u+x -o -name '*.sh' -o -name '*.sbatch' \) -print | \
	xargs grep -Il '^\#!.*sh$$')

lint: ## Run the formatters' checks and the linters
	@scripts/install-packages $(LINT_PACKAGES)
	@$(MAKE) --no-print-directory lint-go lint-c lint-shell

lint-go:
	@unformatted=$$("$$($(GO) env GOROOT)/bin/gofmt" -l .) && [ -z "$$unformatted" ] || \
		{ echo "gofmt would change:" $$unformatted; exit 1; }
	$(GO) vet $(GO_PACKAGES)
	linter=$$(scripts/go-tool golangci-lint) && "$$linter" run $(GO_PACKAGES)

lint-c:
	@echo clang-format-19 --dry-run --Werror ...
	@clang-format-19 --dry-run --Werror $(C_FILES)
	printf '%s\n' $(TIDY_SOURCES) | \
		xargs -P "$$(nproc)" -I{} clang-tidy-19 --quiet {} -- $(SHIM_CFLAGS) $(TIDY_FLAGS) -fno-caret-diagnostics

lint-shell:
	shellcheck $(SHELL_FILES)

format: ## Format the Go and C sources in place
	"$$($(GO) env GOROOT)/bin/gofmt" -w .
	clang-format-19 -i $(C_FILES)

# Tests run make themselves, and must not inherit this one's variables.
TEST_ENV = env -u MAKEFLAGS -u MAKELEVEL OMPTEL_TEST_PREFIX="$$(cd $(BUILD) && pwd)"
# Go's test cache cannot see the programs and libraries that a test runs.
GO_TEST = $(GO) test -count=1 $(TEST_FLAGS)
# The topics whose outcome depends on the OpenMP runtime.
RUNTIME_TOPICS = $(wildcard ./e2e/offload ./e2e/source ./e2e/application ./e2e/stacks ./e2e/host)
# The topics that need real servers.
SERVER_TOPICS = ./e2e/backends ./e2e/nodes

test: ## Run the linters and every test that needs no server and no GPU
	@scripts/install-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory lint
	@$(MAKE) --no-print-directory test-unit
	@$(MAKE) --no-print-directory test-e2e
	@$(MAKE) --no-print-directory test-llvm22

test-unit: build
	packages=$$($(GO) list ./...) && \
		$(TEST_ENV) $(GO_TEST) -race $$(echo "$$packages" | grep -v /e2e/)

test-e2e: build
	@scripts/go-tool nfpm >/dev/null # so that no test's time limit has to allow for its first build
	llvm22=$$(scripts/llvm22) && modulecmd=$$(scripts/environment-modules) && \
		packages=$$($(GO) list ./e2e/...) && \
		$(TEST_ENV) OMPTEL_TEST_LLVM22="$$llvm22" OMPTEL_TEST_MODULECMD="$$modulecmd" \
		$(GO_TEST) $$(echo "$$packages" | grep -v $(SERVER_TOPICS:./%=-e /%))

test-llvm22: build
	llvm22=$$(scripts/llvm22) && \
		$(TEST_ENV) OMPTEL_TEST_LLVM=22 OMPTEL_TEST_LLVM22="$$llvm22" $(GO_TEST) $(RUNTIME_TOPICS)

test-backends: ## Test against a real collector, Jaeger and Prometheus, which the first run compiles
	@scripts/install-packages $(LLVM19_PACKAGES) $(MPI_PACKAGES) iproute2
	@$(MAKE) --no-print-directory build
	jaeger=$$(scripts/go-tool jaeger) && collector=$$(scripts/go-tool collector) && \
		prometheus=$$(scripts/go-tool prometheus) && promtool=$$(scripts/go-tool promtool) && \
		$(TEST_ENV) OMPTEL_TEST_JAEGER="$$jaeger" OMPTEL_TEST_COLLECTOR="$$collector" \
		OMPTEL_TEST_PROMETHEUS="$$prometheus" OMPTEL_TEST_PROMTOOL="$$promtool" $(GO_TEST) $(SERVER_TOPICS)
