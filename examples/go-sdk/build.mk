# The kernel is a shared library because only clang's own driver can link offload code.
GO ?= go

.PHONY: go-sdk
go-sdk: $(OUT)/go-sdk
EXAMPLES += $(OUT)/libdot.so $(if $(shell command -v $(GO)),$(OUT)/go-sdk)

$(OUT)/libdot.so: go-sdk/kernel/dot.c go-sdk/kernel/dot.h $(SETTINGS)
	$(COMPILE_C) -shared -fPIC $<

# The flags go to the last link only, so that Go's cache serves any OUT.
$(OUT)/go-sdk: go-sdk/main.go $(OUT)/libdot.so ../shim/include/omptel.h ../go.mod
	env -u CC CGO_ENABLED=1 $(GO) build -tags offload -o $@ \
		-ldflags '-linkmode=external -extldflags "-L$(OUT) -ldot -Wl,-rpath,$$ORIGIN"' ./go-sdk
