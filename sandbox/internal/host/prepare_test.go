package host

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestEnvironmentIsAnAllowList(t *testing.T) {
	m := newMachine(t, "ca.pem", ".npmrc: registry=https://u:hunter2@example.com/", "mod/cache/download/x",
		".config/go/env: GOFLAGS=-tags=x\nGOMODCACHE=~/mod\nGOPROXY=https://hunter2@example.com")
	h := m.find("OPENAI_API_KEY=hunter2", "CARGO_REGISTRY_TOKEN=hunter2", "GOOGLE_API_KEY=hunter2", "LC_SECRET=hunter2",
		"HTTPS_PROXY=http://u:hunter2@proxy", "CFLAGS=-DURL=https://u:hunter2@example.com", "GIT_CONFIG_VALUE_0=hunter2",
		"LANG=C.UTF-8", "SSL_CERT_FILE=~/ca.pem")
	d := newDirs(t)
	env := prepare(t, h, d, false)
	for name, value := range env {
		if strings.Contains(value, "hunter2") {
			t.Errorf("%s=%s", name, value)
		}
	}
	for name, want := range map[string]string{
		"LANG": "C.UTF-8", "HOME": d.Home, "TMPDIR": d.Tmp, "SSL_CERT_FILE": m.home + "/ca.pem", "GIT_OPTIONAL_LOCKS": "0",
		"GOFLAGS": "-tags=x -modcacherw", "GOPROXY": "file://" + m.home + "/mod/cache/download", "CARGO_TARGET_DIR": d.Cache + "/cargo-target",
	} {
		if env[name] != want {
			t.Errorf("%s = %q, want %q", name, env[name], want)
		}
	}
	m.want(h, true, "ca.pem")
	if dir := prepare(t, h, newDirs(t), true)["CARGO_TARGET_DIR"]; dir != "" {
		t.Errorf("a writer builds in %s, not in the workspace", dir)
	}
}

var downloads = []string{
	"src/project/package.json", ".npm/_cacache/content-v2/sha512/aa/bb/cc: tarball",
	".cargo/registry/cache/r/a.crate: crate", ".cargo/registry/index/r/.cache/1/a: entry",
}

func TestRunsSeedOneCacheAtOnce(t *testing.T) {
	m := newMachine(t, downloads...)
	h, cache := m.find(), t.TempDir()
	var runs sync.WaitGroup
	for range 8 {
		d := Dirs{Home: t.TempDir(), Cache: cache}
		runs.Go(func() {
			if _, err := h.Prepare(d, true); err != nil {
				t.Error(err)
			}
			for name, want := range map[string]string{
				"npm/_cacache/content-v2/sha512/aa/bb/cc": "tarball",
				"cargo/registry/cache/r/a.crate":          "crate", "cargo/registry/index/r/.cache/1/a": "entry",
			} {
				if got, err := os.ReadFile(filepath.Join(cache, name)); string(got) != want {
					t.Errorf("%s = %q, %v", name, got, err)
				}
			}
		})
	}
	runs.Wait()
}

func TestLaterDownloadsAppear(t *testing.T) {
	m := newMachine(t, downloads...)
	must(t, syscall.Utimes(m.home+"/.cargo/registry/cache/r", []syscall.Timeval{{Sec: 1}, {Sec: 1}}))
	d := newDirs(t)
	prepare(t, m.find(), d, false)
	m.add(".cargo/registry/cache/r/b.crate")
	prepare(t, m.find(), d, false)
	if !exists(d.Cache + "/cargo/registry/cache/r/b.crate") {
		t.Error("the new crate is missing")
	}
}

func TestSeedingStaysInsideItsFolders(t *testing.T) {
	m := newMachine(t, append(downloads, "victim/file: mine")...)
	d := newDirs(t)
	must(t, os.Symlink(m.home+"/victim", d.Cache+"/cargo"))
	must(t, os.Symlink(m.home+"/victim/file", d.Home+"/.gitconfig"))
	must(t, os.MkdirAll(d.Cache+"/npm/_cacache", 0o700))
	must(t, syscall.Mkfifo(d.Cache+"/npm/_cacache/content-v2", 0o600))
	prepare(t, m.find(), d, true)

	d.Home = t.TempDir()
	must(t, os.Symlink(m.home+"/victim", d.Home+"/.config"))
	if _, err := m.find().Prepare(d, true); err == nil {
		t.Error("a home folder with a link to the outside was seeded")
	}
	if len(entries(m.home+"/victim")) != 1 || readFile(m.home+"/victim/file") != "mine" {
		t.Error("seeding wrote outside")
	}
}
