package sandbox

import (
	"archive/zip"
	"cmp"
	"os"
	"strings"
	"testing"
)

// zip writes an archive of pairs of a name and a text.
func (f *fixture) zip(path string, pairs ...string) {
	var data strings.Builder
	archive := zip.NewWriter(&data)
	for i := 0; i < len(pairs); i += 2 {
		w, err := archive.Create(pairs[i])
		f.must(err)
		_, err = w.Write([]byte(pairs[i+1]))
		f.must(err)
	}
	f.must(archive.Close())
	f.write(path, data.String())
}

func TestToolsFetchThroughTheProxy(t *testing.T) {
	OncePerBackend(t, "without Landlock a writer is only refused less")
	t.Setenv("PYENV_ROOT", cmp.Or(os.Getenv("PYENV_ROOT"), os.Getenv("HOME")+"/.pyenv"))
	for tool, publish := range map[string]func(f *fixture, url string) string{
		"git": publishRepository, "go": publishModule, "npm": publishTarball, "pip": publishWheel, "mvn": publishParent,
	} {
		t.Run(tool, func(t *testing.T) {
			f := newFixture(t)
			s := f.site(true, tool)
			script := publish(f, s.url)
			if out, result := f.succeed(f.start(s.spec), script); !strings.Contains(out, "fetched") || !s.saw("made-up.example.com", true) {
				t.Errorf("%+v\n%s", result, out)
			}
		})
	}
}

func publishRepository(f *fixture, _ string) string {
	f.write("www/repo/file", "fetched")
	f.prepare("cd $top/www/repo; git init -q; git add file; git -c user.name=a -c user.email=a@a.test commit -qm a; git update-server-info")
	return "git clone -q $url/repo/.git $TMPDIR/clone; cat $TMPDIR/clone/file"
}

func publishModule(f *fixture, url string) string {
	const dir, mod = "www/lib.test/m/@v/v1.0.0", "module lib.test/m\n"
	f.write(dir+".info", `{"Version":"v1.0.0"}`)
	f.write(dir+".mod", mod)
	f.zip(dir+".zip", "lib.test/m@v1.0.0/go.mod", mod, "lib.test/m@v1.0.0/file", "fetched")
	for name, value := range map[string]string{"GOPROXY": url, "GOSUMDB": "off", "GOPRIVATE": "", "GONOPROXY": "", "GOFLAGS": ""} {
		f.Setenv(name, value)
	}
	return "go mod download lib.test/m@v1.0.0; cat $(go env GOMODCACHE)/lib.test/m@v1.0.0/file"
}

func publishTarball(f *fixture, url string) string {
	f.write("www/package/package.json", `{"name":"lib","version":"1.0.0","description":"fetched"}`)
	f.prepare("cd $top/www; tar czf lib.tgz package")
	f.write("www/lib", `{"name":"lib","dist-tags":{"latest":"1.0.0"},
		"versions":{"1.0.0":{"name":"lib","version":"1.0.0","dist":{"tarball":"`+url+`/lib.tgz"}}}}`)
	f.write("ws/package.json", "{}")
	f.Setenv("npm_config_registry", url)
	return "npm install --fetch-retries=0 --cafile=$NODE_EXTRA_CA_CERTS lib; cat node_modules/lib/package.json"
}

func publishWheel(f *fixture, url string) string {
	const info = "lib-1.0.dist-info/"
	f.zip("www/simple/lib/lib-1.0-py3-none-any.whl", "lib.py", "# fetched", info+"RECORD", "",
		info+"METADATA", "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n",
		info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
	f.Setenv("PIP_INDEX_URL", url+"/simple")
	f.Setenv("PIP_EXTRA_INDEX_URL", "")
	// As in a virtual environment, this is the interpreter itself and not a shim.
	return `"$(python3 -c 'import sys; print(sys.executable)')" -m pip install -q --target vendor lib; cat vendor/lib.py`
}

// publishParent serves a parent project, which Maven fetches without any plugin.
func publishParent(f *fixture, url string) string {
	const name = "<groupId>test</groupId><artifactId>lib</artifactId><version>1</version>"
	const head = "<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>"
	f.write("www/test/lib/1/lib-1.pom", head+name+"<description>fetched</description></project>")
	f.write("ws/pom.xml", head+"<parent>"+name+"</parent><artifactId>app</artifactId>"+
		"<repositories><repository><id>central</id><url>"+url+"</url></repository></repositories></project>")
	return `keytool -importcert -noprompt -file $SSL_CERT_FILE -keystore trust -storepass public
		mvn -q -Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=public -Dmaven.repo.local=vendor validate
		cat vendor/test/lib/1/lib-1.pom`
}
