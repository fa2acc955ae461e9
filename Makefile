# Programs that the tests run are installed here, outside the checkout.
TOOLS ?= $(HOME)/.cache/drover/tools

VERSITYGW := github.com/versity/versitygw/cmd/versitygw@v1.8.0
NATS      := github.com/nats-io/nats-server/v2@v2.15.3
GOLANGCI  := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
MINIO     := minio-server=2025.01.20.14.49.07

PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PACKAGES  ?= ./...
TESTFLAGS ?=

BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=auto

# $(call go-tool,PROGRAM,PACKAGE@VERSION) installs it unless that version is there.
go-tool = go version -m "$(TOOLS)/bin/$(1)" 2>/dev/null | grep -Eq '^[[:space:]]mod.*[[:space:]]$(lastword $(subst @, ,$(2)))[[:space:]]' \
	|| { echo "installing $(2)"; GOBIN="$(TOOLS)/bin" go install $(2); }

.PHONY: build test race lint lint-js bench dist tools conda

# A debugger's tables would add a quarter to the binary.
build:
	$(BUILD) -ldflags=-w -o bin/drover ./cmd/drover

# Results are not cached: they depend on other programs, and a cached skip goes unnamed.
test: tools
	@skipped=$$(mktemp); \
	DROVER_TEST_TOOLS="$(TOOLS)" DROVER_TEST_SKIP_LOG="$$skipped" go test -count=1 -timeout 30m $(TESTFLAGS) $(PACKAGES); status=$$?; \
	if [ -s "$$skipped" ]; then echo "Skipped, for want of a program or a permission:"; sort -u "$$skipped" | sed 's/^/  /'; \
	else echo "Nothing was skipped."; fi; \
	rm -f "$$skipped"; exit $$status

# The end-to-end tests again, on a drover with the race detector, which needs a C compiler.
# One measures a worker's memory, to which the detector adds.
race:
	DROVER_TEST_BUILD=-race $(MAKE) --no-print-directory test PACKAGES=./e2e TESTFLAGS="-skip TestLongLinesAreHeld $(TESTFLAGS)"

lint:
	@$(call go-tool,golangci-lint,$(GOLANGCI))
	go vet $(PACKAGES)
	"$(TOOLS)/bin/golangci-lint" run $(PACKAGES)

# Needs Node.js and npm. The packages stay outside the checkout, where Go would find source in them.
lint-js:
	@cmp -s .ci/js/package-lock.json "$(TOOLS)/js/installed" || { echo "installing TypeScript and ESLint"; \
		mkdir -p "$(TOOLS)/js" && cp .ci/js/package*.json "$(TOOLS)/js" && cd "$(TOOLS)/js" \
		&& npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error && cp package-lock.json installed; }
	"$(TOOLS)/js/node_modules/.bin/tsc" -p coordinator/dashboard
	NODE_PATH="$(TOOLS)/js/node_modules" "$(TOOLS)/js/node_modules/.bin/eslint" -c .ci/js/eslint.config.cjs --max-warnings 0 coordinator/dashboard

bench: tools
	DROVER_TEST_TOOLS="$(TOOLS)" go run ./e2e/bench $(BENCHFLAGS)

# The source files that the manual links to, such as those that specify formats.
LINKED := grep -oh '](\.\./[^)]*' docs/*.md | cut -c6- | grep -Ev '^(README|CHANGELOG|examples)' | sort -u

dist:
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=drover-$(VERSION)-$$os-$$arch; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -ldflags='-s -w -X example.com/drover/cmd/drover/internal/cli.release=$(VERSION)' -o dist/$$name/drover ./cmd/drover; \
		tar -cf - LICENSE README.md CHANGELOG.md docs examples $$($(LINKED)) | tar -xf - -C dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; rm -r dist/$$name; \
		echo dist/$$name.tar.gz; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

# Without MinIO the tests use versitygw, and skip what only MinIO can show.
tools:
	@$(call go-tool,versitygw,$(VERSITYGW))
	@$(call go-tool,nats-server,$(NATS))
	@command -v minio >/dev/null || ! command -v micromamba >/dev/null \
		|| $(MAKE) --no-print-directory conda || echo "MinIO could not be installed; going on without it"

# Installs MinIO and the NAME=VERSION packages in CONDA from conda-forge, unless they are there.
conda:
	@set -e; missing=; for package in $(MINIO) $(CONDA); do \
		ls "$(TOOLS)/conda/conda-meta/$${package%=*}-$${package#*=}"-* >/dev/null 2>&1 || missing="$$missing $$package"; \
	done; \
	verb=create; if [ -d "$(TOOLS)/conda/conda-meta" ]; then verb=install; fi; \
	[ -z "$$missing" ] || { echo "installing$$missing"; micromamba $$verb -q -y -p "$(TOOLS)/conda" -c conda-forge $$missing; }
