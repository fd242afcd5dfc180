export CGO_ENABLED := 0

GO ?= go

.PHONY: build test peers kills soak lint demo macos live recall clean

build:
	$(GO) build -o bin/cordon ./cmd/cordon

test:
	$(GO) test -timeout 45m ./...
	@[ -n "$$DOCKER_HOST" ] || echo "The container tests were skipped: DOCKER_HOST names no engine. See docs/development.md."

# The MCP implementations that the tests talk to.
peers:
	cd testdata/mcp && npm ci --ignore-scripts --no-audit --no-fund

kills:
	$(GO) test -count=1 -timeout 0 -v -run '^TestUndoSurvivesKills$$' ./cmd/cordon -args -kills 10000

soak:
	$(GO) test -count=1 -timeout 30m -v ./testdata/soak

lint: bin/golangci-lint
	$(GO) vet ./... ./testdata/live ./supervisor/testdata/recall ./testdata/soak
	bin/golangci-lint run --config .ci/golangci.yml ./... ./testdata/live ./supervisor/testdata/recall ./testdata/soak

demo: build
	testdata/demo/run.sh bin/cordon $(SANDBOX)

# A container on a Mac runs Linux, so the package holds a build for that too.
MAC_ARCH ?= arm64

macos:
	GOOS=darwin GOARCH=$(MAC_ARCH) $(GO) build -o bin/macos/cordon ./cmd/cordon
	GOOS=linux GOARCH=$(MAC_ARCH) $(GO) build -o bin/macos/cordon-linux-$(MAC_ARCH) ./cmd/cordon

# The server and the model are large, so they are kept outside the repository.
LIVE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/cordon-live

live: build
	testdata/live/fetch.sh "$(LIVE_CACHE)"
	$(GO) test -count=1 -timeout 20m -v ./testdata/live -args -cordon "$(CURDIR)/bin/cordon" -cache "$(abspath $(LIVE_CACHE))"

recall: build
	testdata/live/fetch.sh "$(LIVE_CACHE)" embedding
	$(GO) test -count=1 -timeout 30m -v ./supervisor/testdata/recall -args -cordon "$(CURDIR)/bin/cordon" -cache "$(abspath $(LIVE_CACHE))" -goroot "$$($(GO) env GOROOT)"

clean:
	rm -rf bin

# The linter has its own module file, so that its dependencies stay out of ours.
bin/golangci-lint: .ci/go.mod .ci/go.sum
	$(GO) -C .ci build -o ../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
