package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const lentValue = "Zq7realValue0fTheKey"

// lentSite serves the www folder over TLS at $url to those who have the key, and at $other to anyone.
func (f *fixture) lentSite() (url string, spec Spec) {
	files := http.FileServer(http.Dir(f.top + "/www"))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == lentValue || r.Header.Get("Authorization") == "Bearer "+lentValue || strings.HasPrefix(r.Host, "other") {
			files.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Www-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	f.Cleanup(server.Close)
	f.write("outside/ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	f.Setenv("NODE_EXTRA_CA_CERTS", f.top+"/outside/ca.crt")
	url = strings.Replace(server.URL, "127.0.0.1", "lent.example.com", 1)
	f.set("url", url)
	f.set("other", strings.Replace(url, "lent", "other", 1))
	return url, Spec{
		Write: true, Hosts: []string{"other.example.com", server.Listener.Addr().String()},
		resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
	}
}

func (f *fixture) lend(spec Spec, entry string) *Box {
	f.Helper()
	var err error
	spec.Workspace, err = OpenWorkspace(f.ws)
	f.must(err)
	spec.Lent, err = spec.Workspace.Lend([]string{entry})
	f.must(err)
	box := f.start(spec)
	if setup, _ := json.Marshal(box.setup); strings.Contains(string(setup), lentValue) || box.setup.Placeholders["KEY"] == "" {
		f.Errorf("the worker got %s", setup)
	}
	return box
}

func TestToolsUseALentKey(t *testing.T) {
	OncePerBackend(t, "without Landlock a writer is only refused less")
	t.Setenv("PYENV_ROOT", cmp.Or(os.Getenv("PYENV_ROOT"), os.Getenv("HOME")+"/.pyenv"))
	login := func(url string) string { return strings.Replace(url, "//", "//me:"+lentValue+"@", 1) }
	for tool, publish := range map[string]func(f *fixture, url string) string{
		"curl": func(f *fixture, _ string) string {
			f.write("ws/.env", "PORT=1\r\nKEY='"+lentValue+"'\r\n")
			f.write("ws/.npmrc", "//lent.example.com/:_authToken="+lentValue+"\n")
			f.write("www/file", "fetched")
			return `if curl -fs $url/file; then exit 1; fi; curl -fsS $other/file >/dev/null; grep -q "KEY='$KEY'" .env
				curl -fsS -H "Authorization: Bearer $(cut -d= -f2 .npmrc)" $url/file >/dev/null; curl -fsS -u "me:$KEY" $url/file`
		},
		"git": func(f *fixture, url string) string {
			f.Setenv("KEY", lentValue)
			return `url=https://me:$KEY@${url#https://}; ` + publishRepository(f, url)
		},
		"go": func(f *fixture, url string) string {
			f.Setenv("KEY", lentValue)
			return publishModule(f, login(url))
		},
		"npm": func(f *fixture, url string) string {
			f.Setenv("KEY", lentValue)
			f.write("home/.npmrc", url[len("https:"):]+"/:_authToken=${KEY}\n")
			return strings.Replace(publishTarball(f, url), "--cafile=$NODE_EXTRA_CA_CERTS", "", 1)
		},
		"pip": func(f *fixture, url string) string {
			script := publishWheel(f, url)
			f.Setenv("PIP_INDEX_URL", "")
			f.Setenv("PIP_CONFIG_FILE", "")
			f.write("home/.pip/pip.conf", "[global]\nindex-url = "+login(url)+"/simple\n")
			return script
		},
		"python3": func(f *fixture, _ string) string {
			f.Setenv("KEY", lentValue)
			f.write("www/file", "fetched")
			return `python3 -c 'import os, sys, urllib.request as r
print(r.urlopen(r.Request(sys.argv[1], headers={"Authorization": "Bearer " + os.environ["KEY"]})).read())' $url/file`
		},
	} {
		t.Run(tool, func(t *testing.T) {
			if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "true" {
				t.Skipf("%s is not installed", tool)
			}
			f := newFixture(t)
			url, spec := f.lentSite()
			script := publish(f, url)
			out, _ := f.succeed(f.lend(spec, "KEY@lent.example.com"), script+"; env; cat ~/.npmrc || true")
			if !strings.Contains(out, "fetched") || strings.Contains(out, lentValue) {
				t.Error(out)
			}
		})
	}
}

func TestLentKeyIsNotSentToARun(t *testing.T) {
	f := newFixture(t)
	t.Setenv("KEY", lentValue)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("X-Api-Key") == lentValue, " ", lentValue, " ")
	}))
	address := server.Listener.Addr().String()
	box, script := f.lend(Spec{Write: true}, "KEY@"+address), `curl -sS -H "X-Api-Key: $KEY" `+server.URL
	// Some clients use no proxy for loopback.
	if out, _ := f.succeed(box, script+"; "+script+" --noproxy '*'"); out != strings.Repeat("true "+strings.Repeat("*", len(lentValue))+" ", 2) {
		t.Errorf("the user's own server: %s", out)
	}
	server.Close()

	// The listener is that of a box that lends nothing, as another Cordon's would be.
	ctx, cancel := context.WithCancel(t.Context())
	ready, said := io.Pipe()
	done, holder := make(chan struct{}), f.start(Spec{Write: true})
	defer func() { cancel(); ready.Close(); <-done }()
	go func() {
		defer close(done)
		defer said.Close()
		_, port, _ := net.SplitHostPort(address)
		const serve = `require("http").createServer((q, r) => r.end(btoa(q.headers["x-api-key"]))).listen(process.argv[1], "127.0.0.1", () => console.log())`
		_, _ = holder.Run(ctx, Command{Args: []string{"node", "-e", serve, port}, Write: true, Stdout: said})
	}()
	_, err := ready.Read(make([]byte, 256))
	f.must(err)
	if out, result := f.succeed(box, script); !strings.Contains(out, "a run listens") || len(result.Refused) != 1 {
		t.Errorf("a run's server: %s, %+v", out, result)
	}
}

func TestLendRefusesBadEntries(t *testing.T) {
	FirstPassOnly(t, "it starts no box")
	f := newFixture(t)
	f.write("ws/a/.env", "SPLIT_TOKEN=first-value\n")
	f.write("ws/b/.env", "SPLIT_TOKEN=second-value\n")
	for name, value := range map[string]string{"KEY": lentValue, "SHORT": "abc", "LINES": lentValue + "\nmore"} {
		t.Setenv(name, value)
	}
	w, err := OpenWorkspace(f.ws)
	f.must(err)
	for entry, want := range map[string]string{
		"KEY": "NAME@HOST", "KEY=" + lentValue + "@a.test": "NAME@HOST", "KEY@*.a.test": "wildcard", "KEY@https://a.test": "URL",
		"KEY@": "not a host", "KEY@a.test:0": "port", "UNSET@a.test": "no variable", "SHORT@a.test": "too short",
		"LINES@a.test": "line break", "SPLIT_TOKEN@a.test": "different values",
	} {
		if _, err := w.Lend([]string{entry}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), lentValue) {
			t.Errorf("%s: %v", entry, err)
		}
	}
	lent, err := w.Lend([]string{" KEY@A.test. "})
	f.must(err)
	if err := (Spec{Lent: lent, Env: []string{"KEY"}}).Check(); err == nil || fmt.Sprint(lent.Hosts()) != "[a.test]" {
		t.Errorf("%v, %v", lent.Hosts(), err)
	}
}
