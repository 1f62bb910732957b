# `make help` lists the targets. Paths stay relative so that the checkout's own may have spaces.

BUILD ?= build
DIST ?= dist
PREFIX ?= /usr/local
FORMATS ?= tar deb rpm
# Packages must name one: whoever builds them for a site.
MAINTAINER ?= unknown
GO ?= go
VERSION ?= $(shell test -e .git && git describe --tags --always --dirty 2>/dev/null || echo devel)
export GO

ifneq ($(words $(BUILD)),1)
$(error BUILD must be one path with no spaces; a relative one will do)
endif

.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.PHONY: build library install dist demo bench cpu-profile clean help FORCE

include scripts/record.mk

# The libraries run on the program's threads, whose stacks may be as small as 16 KiB. Only CI holds
# frames to a size, since other compilers and flags make them larger.
STACK_LIMITS = -Wvla -Walloca $(if $(CI),$(if $(CFLAGS),,-Wframe-larger-than=2560))
SHIM_CFLAGS = -std=gnu11 -D_GNU_SOURCE -O2 -g -fPIC -fvisibility=hidden \
	-Wall -Wextra -Werror $(STACK_LIMITS) -pthread -Ishim/include
SHIM_LDFLAGS = -shared -Wl,-soname,$(@F) -Wl,-z,nodelete -Wl,-z,defs -Wl,-z,now
SHIM_LDLIBS = -ldl -lpthread
# A library's recipe is $(LINK_LIBRARY), its sources and its own flags, then $(SHIM_LDLIBS).
LINK_LIBRARY = $(CC) $(SHIM_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(SHIM_LDFLAGS) $(LDFLAGS) -o $@
# The folders of libomptel.so. Each includes headers only from those before it.
CORE_FOLDERS = memory ompt content source callers host device offload tool application
SHIM_INPUTS = $(wildcard $(CORE_FOLDERS:%=shim/%/*.h) shim/include/*.h shim/third_party/*/*.h) $(BUILD)/.c-settings

CORE_LIBRARY = $(BUILD)/lib/libomptel.so
CORE_SOURCES = $(sort $(wildcard $(CORE_FOLDERS:%=shim/%/*.c)))
HEADERS = $(patsubst shim/%,$(BUILD)/%,$(wildcard shim/include/*))

# The parts that are built where their headers are found.
OPTIONAL = mpi cupti
# Each part adds what it puts in lib/ to these three.
LIBRARIES :=
TIDY_SOURCES := $(CORE_SOURCES)
TIDY_FLAGS :=
-include $(patsubst %,shim/%/build.mk,annotations doctor preload $(OPTIONAL))

LICENSES = $(BUILD)/share/doc/omptel/third-party-licenses.txt
PRODUCTS = $(BUILD)/bin/omptel $(CORE_LIBRARY) $(LIBRARIES) $(HEADERS) $(LICENSES)

build: $(PRODUCTS) ## Fill build/ with bin/, lib/ and include/ (needs Go and a C compiler)

library: $(CORE_LIBRARY) ## Build only libomptel.so

$(CORE_LIBRARY): $(CORE_SOURCES) $(SHIM_INPUTS)
	$(LINK_LIBRARY) $(CORE_SOURCES) $(SHIM_LDLIBS)

$(BUILD)/.c-settings: FORCE
	@mkdir -p $(BUILD)/lib
	$(call record,$(LINK_LIBRARY) $(CORE_SOURCES))

$(BUILD)/include/%: shim/include/%
	install -D -m 644 $< $@

# omptel is built for the machine that CC builds for.
GOARCH_x86_64 = amd64
GOARCH_aarch64 = arm64
GOARCH ?= $(GOARCH_$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))))
# Not named default.pgo, with which `go test ./...` would compile every package twice.
CPU_PROFILE = cmd/omptel/cpu.pgo
# Leaving out DWARF halves the packages, and stack traces do not need it.
GO_BUILD = CGO_ENABLED=0 GOARCH=$(GOARCH) $(GO) build -trimpath -pgo=$(CPU_PROFILE) -ldflags '-w -X main.version=$(VERSION)'
# With its inputs listed, `sudo make install` after `make build` needs no Go on root's PATH.
GO_FOLDERS := $(sort cmd/ launch/ storage/ text/ $(dir $(wildcard */*.go)))
GO_INPUTS := go.mod go.sum $(shell find $(GO_FOLDERS) -name testdata -prune -o ! -name '*[ \#:]*' -print)

$(BUILD)/bin/omptel: $(GO_INPUTS) $(BUILD)/.go-settings
	$(GO_BUILD) -o $@ ./cmd/omptel
	@touch $@

$(BUILD)/.go-settings: FORCE
	$(call record,$(GO_BUILD))

# Vendored code has its licence beside it.
VENDORED_LICENSES := $(sort $(shell find $(GO_FOLDERS) -name testdata -prune -o -name '*LICENSE*' -print))

$(LICENSES): $(GO_INPUTS) scripts/licenses
	@mkdir -p $(@D)
	CGO_ENABLED=0 GOARCH=$(GOARCH) scripts/licenses $(VENDORED_LICENSES) >$@

# As paths inside BUILD, which is how they are installed.
INSTALLED = $(BUILD) $(PRODUCTS:$(BUILD)/%=%)

install: build ## Copy the build to PREFIX, which can be moved afterwards
	@scripts/install $(call quote,$(DESTDIR)$(PREFIX)) $(INSTALLED)

dist: build ## Pack the build into a tarball, a .deb and an .rpm in dist/
	@$(foreach name,FORMATS VERSION MAINTAINER,$(name)=$(call quote,$($(name)))) ARCH=$(GOARCH) \
		scripts/dist $(call quote,$(DIST)) $(INSTALLED)

# Debian 12 packages. A compiler that the user names in CC is used as it is.
ifeq ($(origin CC),default)
BUILD_PACKAGES = gcc libc6-dev
OFFLOAD_PACKAGES = clang-19 clang-tools-19 libomp-19-dev
endif

demo: ## Trace the Jacobi example and report on it; needs no GPU and no server
	@scripts/install-packages $(BUILD_PACKAGES) $(OFFLOAD_PACKAGES)
	@$(MAKE) --no-print-directory build
	@$(MAKE) --no-print-directory -C examples jacobi OUT=$(if $(filter /%,$(BUILD)),,../)$(BUILD)/examples
	@scripts/demo $(BUILD)

bench: ## Measure the overhead and the throughput
	@scripts/install-packages $(LLVM19_PACKAGES) $(MPI_PACKAGES) libxxhash-dev
	@$(MAKE) --no-print-directory build
	eztrace=$$(scripts/eztrace) && $(TEST_ENV) $(GO) run ./bench -eztrace "$$eztrace" $(BENCH_FLAGS)

cpu-profile: ## Renew the profile that guides the compiler, after a change to the hot path
	scripts/cpu-profile $(CPU_PROFILE)

include scripts/checks.mk

clean: ## Remove build/ and dist/
	rm -rf $(BUILD) $(call quote,$(DIST))

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1|/p' $(MAKEFILE_LIST) | awk -F'|' '{ printf "%-15s %s\n", $$1, $$2 }'
