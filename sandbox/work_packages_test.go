package sandbox_test

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/cordon/cordon/sandbox"
)

// download runs a script without the sandbox, while $REGISTRY serves the folder ~/registry.
func (u *workUser) download(script string) {
	u.Helper()
	server := httptest.NewServer(http.FileServer(http.Dir(u.home + "/registry")))
	defer server.Close()
	u.bare("export NO_PROXY=127.0.0.1 no_proxy=127.0.0.1 REGISTRY=" + server.URL + "\n" + script)
	u.must(os.RemoveAll(u.home + "/registry"))
}

func (u *workUser) zip(name, text string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	file, err := w.Create(name)
	u.must(err)
	_, err = file.Write([]byte(text))
	u.must(err)
	u.must(w.Close())
	return archive.String()
}

func TestWorkGo(t *testing.T) {
	sandbox.FirstPassOnly(t, "it compiles the standard library, and the other toolchains run everywhere")
	u := workSetup(t, "go")
	const dep = "../registry/example.com/dep/@v/v1.0.0"
	u.files(dep+".mod", "module example.com/dep\n", dep+".info", `{"Version":"v1.0.0"}`,
		dep+".zip", u.zip("example.com/dep@v1.0.0/dep.go", "package dep\nconst N = 42\n"),
		"../.config/go/telemetry/mode", "off",
		"go.mod", "module app\ngo 1.21\nrequire example.com/dep v1.0.0\n",
		"main.go", "package main\nimport \"example.com/dep\"\nfunc main() { println(\"n is\", dep.N) }\n",
		"main_test.go", "package main\nimport \"testing\"\nfunc TestN(*testing.T) { main() }\n")
	u.download("GOPROXY=$REGISTRY GOSUMDB=off GOFLAGS=-modcacherw go mod tidy")
	u.read("go test -vet=off -v .", "n is 42")
	u.read("go test -vet=off -v .", "(cached)")
	u.write("go build; ./app", "n is 42")
}

func TestWorkCargo(t *testing.T) {
	u := workSetup(t, "cargo", "cc", "tar", "sha256sum")
	u.files("../registry/dep-1.0.0/Cargo.toml", "[package]\nname = 'dep'\nversion = '1.0.0'\n",
		"../registry/dep-1.0.0/src/lib.rs", "pub const N: u8 = 42;",
		"Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\ndep = '1'\n",
		"src/main.rs", "fn main() {}\n#[test]\nfn n() { assert_eq!(dep::N, 42) }\n",
		"../.cargo/credentials.toml", "[registry]\ntoken = 'made-up'\n")
	u.download(`cd ../registry; mkdir -p 3/d; tar czf dep.crate dep-1.0.0
		echo '{"dl":"'$REGISTRY'/{crate}.crate"}' >config.json
		echo '{"name":"dep","vers":"1.0.0","deps":[],"features":{},"cksum":"'$(sha256sum dep.crate | cut -c-64)'"}' >3/d/dep
		printf '[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+%s/"\n' $REGISTRY >../.cargo/config.toml
		cd ../project; cargo fetch`)
	u.read("cargo test; ! cat ../.cargo/credentials.toml", "1 passed")
	u.read("cargo test -v", "Fresh dep", "Fresh app")
	u.write("cargo test; test -d target", "1 passed")
	u.write("cargo test -v", "Fresh dep", "Fresh app")
}

func TestWorkNPM(t *testing.T) {
	u := workSetup(t, "npm", "tar")
	u.files("../registry/package/package.json", `{"name":"dep","version":"1.0.0","bin":"cli.js"}`,
		"../registry/package/cli.js", "#!/usr/bin/env node\nconsole.log('n is', 40 + 2)\n",
		"package.json", `{"name":"app","scripts":{"test":"dep"}}`)
	u.download(`tar czf ../registry/dep.tgz -C ../registry package
		npm install --no-audit --no-update-notifier --registry $REGISTRY $REGISTRY/dep.tgz; rm -r node_modules`)
	u.write("npm ci; npm test", "n is 42")
	u.read("npm test", "n is 42")
}
