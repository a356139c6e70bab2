# Where `make compat` keeps Hadoop, Spark and SeaweedFS. It is outside the checkout, and safe to delete.
COMPAT_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/bobbin-compat

# Where `make test-cgroup2` keeps its guest.
GUEST_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/bobbin-guest

# Each tool has a module of its own, which keeps its requirements out of ours.
LINT := go tool -modfile=tools/lint/go.mod golangci-lint
BUF := go tool -modfile=tools/proto/go.mod buf

COMPAT = BOBBIN_COMPAT_CACHE=$(COMPAT_CACHE) go test -tags compat -count=1 -v ./compat $(if $(RUN),-run '$(RUN)')

.PHONY: build dist test-dist keys test test-cgroup2 lint compat compat-full bench generate

build:
	CGO_ENABLED=0 go build -trimpath -o bin/bobbin ./cmd/bobbin

# Tarballs, packages and checksums. VERSION=1.2.0 and PLATFORMS=linux/arm64 override the defaults.
dist:
	rm -rf dist
	packaging/build dist

test-dist:
	packaging/test

# Writes docs/keys.md again, from what the loaders ask for.
keys:
	go test ./internal/confcheck -run TestKeyReference -update

# The race detector would otherwise sleep for a second whenever a process exits.
test:
	GORACE=atexit_sleep_ms=0 go test -race -count=1 -timeout 30m ./...

test-cgroup2:
	tools/cgroup2/run $(GUEST_CACHE)

lint:
	go vet -tags compat,bench ./...
	$(LINT) run --allow-serial-runners ./...

compat:
	compat/peers/install.sh $(COMPAT_CACHE)
	$(COMPAT) -timeout 60m

# Every case of every engine, where `compat` has time for only some.
compat-full:
	compat/peers/install.sh $(COMPAT_CACHE) --full
	$(COMPAT) -timeout 120m -full

# Bobbin beside Hadoop, as docs/performance.md describes. ROWS='fair|idle' picks rows, and SCALE=0.05 RUNS=1 is a quick trial.
bench:
	compat/peers/install.sh $(COMPAT_CACHE)
	BOBBIN_COMPAT_CACHE=$(COMPAT_CACHE) go test -tags bench -exec $(CURDIR)/bench/isolate -v -timeout 2h ./bench -run '^$$' -benchtime 1x \
		-bench 'Beside/^($(or $(ROWS),.*))$$' $(if $(SCALE),-scale $(SCALE)) $(if $(RUNS),-runs $(RUNS)) $(if $(ALONE),-alone)

generate:
	$(BUF) generate
