package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/cordon/cordon/agents/trust"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPlaces(t *testing.T) Places {
	project, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return Places{Project: project, Home: t.TempDir(), UserHome: t.TempDir(), Records: t.TempDir()}
}

func write(t *testing.T, path, text string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

// expect checks a name's statuses, the strongest claim first, and returns that claim.
func expect(t *testing.T, p Places, name, want string) Entry {
	t.Helper()
	roster, err := Load(p)
	must(t, err)
	var got []string
	for _, e := range roster.Named(name) {
		got = append(got, e.Source+":"+string(e.Status))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("%s: got %v, want %s", name, got, want)
	}
	return roster.Named(name)[0]
}

func TestLayersAndTrust(t *testing.T) {
	p := newPlaces(t)
	first := p.Project + "/.cordon/agents/team/explore.md"
	write(t, first, "one\x1b\"\xff")
	write(t, p.Project+"/.claude/agents/a.md", "---\nname: explore\n---\ntwo")
	expect(t, p, "explore", "project:untrusted project:shadowed builtin:ready")
	write(t, p.UserHome+"/.visvoai/agents/explore.md", "three")
	shown := expect(t, p, "explore", "project:untrusted project:shadowed user:ready builtin:shadowed")
	must(t, p.Trust(shown))
	expect(t, p, "explore", "project:ready project:shadowed user:shadowed builtin:shadowed")

	write(t, first, "changed while the question was open")
	must(t, p.Trust(shown))
	if e := expect(t, p, "explore", "project:untrusted project:shadowed user:ready builtin:shadowed"); e.Approved != shown.Text {
		t.Errorf("the approved text is %q", e.Approved)
	}
	write(t, p.Project+"/.cordon/agents/general.md", "one\x1b\"\xff")
	expect(t, p, "general", "project:untrusted builtin:ready")
}

func TestBadFilesHideNothing(t *testing.T) {
	p := newPlaces(t)
	dir, outside := p.Project+"/.cordon/agents/", t.TempDir()
	write(t, outside+"/x.md", "private")
	write(t, p.Project+"/.env", "private")
	write(t, p.Project+"/docs/x.md", "You work.")
	write(t, dir+"huge.md", "")
	write(t, dir+"general.md", "---\ntools: full\n")
	must(t, os.Truncate(dir+"huge.md", 1<<33))
	must(t, syscall.Mkfifo(dir+"fifo.md", 0o644))
	for link, target := range map[string]string{
		"out.md": outside + "/x.md", "folder": outside, "env.md": "../../.env", "self.md": "self.md", "loop": ".", "within.md": "../../docs/x.md",
	} {
		must(t, os.Symlink(target, dir+link))
	}
	for _, name := range []string{"huge", "fifo", "out", "folder", "env", "self"} {
		if e := expect(t, p, name, "project:rejected"); e.Text != "" {
			t.Errorf("%s was read: %.20q", name, e.Text)
		}
	}
	expect(t, p, "within", "project:untrusted")
	expect(t, p, "general", "project:rejected builtin:ready")
	must(t, os.Symlink(p.Project+"/docs", p.Home+"/agents"))
	expect(t, p, "x", "user:untrusted")
}

func TestConcurrentTrust(t *testing.T) {
	p := newPlaces(t)
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if err := p.Trust(parse(fmt.Sprint(i, ".md"), []byte("x"), true)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if all, err := trust.Agents(p.Records).Read(); len(all) != 16 {
		t.Errorf("%d entries, %v", len(all), err)
	}
}

func TestTrustFormat(t *testing.T) {
	p := newPlaces(t)
	sample, err := os.ReadFile("testdata/agent_trust.toml")
	must(t, err)
	write(t, p.Project+"/.cordon/agents/a.md", "You work.\n")
	write(t, p.Records+"/agent_trust.toml", string(sample))
	e := expect(t, p, "a", "project:ready")
	for cause, file := range map[string]string{"version 2": strings.Replace(string(sample), "= 1", "= 2", 1), "damaged": string(sample) + "["} {
		write(t, p.Records+"/agent_trust.toml", file)
		roster, err := Load(p)
		if err == nil || !strings.Contains(err.Error(), cause) || len(roster.Named("a").Ready()) > 0 || p.Trust(e) == nil {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}
