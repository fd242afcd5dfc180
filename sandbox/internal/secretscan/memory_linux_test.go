package secretscan

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/policy"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// site is a workspace on a file system that is remembered, and the file of its memory.
type site struct {
	*testing.T
	root, file string
	patterns   []string
	rules      []policy.Rule
}

func newSite(t *testing.T) *site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	f, unopened := os.Open(dir)
	must(t, err, unopened)
	defer f.Close()
	if !keepsCtimes(int(f.Fd())) { // as in a container
		dir, err = os.MkdirTemp("/dev/shm", "scan")
		t.Cleanup(func() { os.RemoveAll(dir) })
	}
	must(t, err, os.Mkdir(dir+"/work", 0o700))
	return &site{T: t, root: dir + "/work", file: dir + "/memory"}
}

// newLargeSite has enough files to be worth remembering.
func newLargeSite(t *testing.T) *site {
	p := newSite(t)
	must(t, os.MkdirAll(p.root+"/a/b", 0o700), os.WriteFile(p.root+"/a/b/.env", []byte("TOKEN=first-value\n"), 0o600), os.WriteFile(p.root+"/a/plain", nil, 0o600))
	for i := range minNews {
		must(t, os.Link(p.root+"/a/plain", fmt.Sprintf("%s/a/b/%d.txt", p.root, i)))
	}
	return p
}

func (p *site) scanner() *scanner {
	names, err := policy.NewSecrets(p.patterns)
	must(p.T, err)
	return &scanner{root: p.root, names: names, rules: p.rules}
}

// settled returns the start of a walk for which all changes so far have settled, and no later one has.
func (p *site) settled() time.Time {
	for last := time.Now(); ; {
		var st unix.Stat_t
		must(p.T, os.WriteFile(p.file+"-clock", []byte("tick"), 0o600), unix.Stat(p.file+"-clock", &st))
		if tick := time.Unix(st.Ctim.Unix()); tick.After(last) {
			return tick.Add(settleTime)
		}
	}
}

// agrees fails the test unless found is what a full walk finds.
func (p *site) agrees(found Result, err error) {
	p.Helper()
	full, fullErr := p.scanner().scan(nil)
	if err != nil || fullErr != nil || !reflect.DeepEqual(found, full) {
		p.Errorf("with the memory: %q, %v\nwithout: %q, %v", found, err, full, fullErr)
	}
}

// scan reports whether a scan at that time replaced the memory.
func (p *site) scan(now time.Time) (stored bool) {
	p.Helper()
	before, _ := os.Stat(p.file)
	p.agrees(p.scanner().scanAt(now, p.file))
	after, _ := os.Stat(p.file)
	return after != nil && !os.SameFile(before, after)
}

// change makes a random change, which may well fail.
func (p *site) change(r *rand.Rand) {
	pick := func(list ...string) string { return list[r.IntN(len(list))] }
	var dirs, all []string
	must(p.T, filepath.WalkDir(p.root, func(path string, e fs.DirEntry, _ error) error {
		if all = append(all, path); e.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	}))
	dir, old, other := pick(dirs...), pick(all[min(1, len(all)-1):]...), pick(all[min(1, len(all)-1):]...)
	folder := dir + "/" + pick("a", "b", "c", "d", "closed", "testdata", ".aws", ".git", ".vscode", "hooks")
	file := dir + "/" + pick(".env", "x.PEM", "id_rsa", "credentials", "config", ".git", ".mcp.json", "x.token", "x.log", "plain", "odd\n\xff")
	text := fmt.Appendf(nil, pick("TOKEN=value-%d\n", "-----BEGIN PRIVATE KEY-----\n%d", "gitdir: ../%d", "[core]\nhooksPath = h%d\n"), r.Int())
	info, err := os.Stat(dir)
	must(p.T, err)
	switch kind := r.IntN(16); {
	case kind < 4 || old == p.root:
		_ = os.Mkdir(folder, 0o700)
	case kind < 7:
		_ = os.WriteFile(file, text, 0o600)
	case kind < 9:
		_ = os.WriteFile(old, text, 0o600)
	case kind == 9:
		_ = os.Rename(old, pick(file, folder))
	case kind == 10:
		_ = unix.Renameat2(unix.AT_FDCWD, old, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE)
	case kind == 11:
		_ = os.Symlink(old, pick(file, folder))
	case kind == 12:
		_ = os.Link(old, file)
	case kind == 13 && os.Rename(old, folder) == nil:
		_ = os.Symlink(folder, old)
	case kind == 14 && dir != p.root:
		_ = os.Chmod(dir, []fs.FileMode{0, 0o100, 0o400, 0o700}[r.IntN(4)])
		p.compare(p.settled())
		must(p.T, os.Chmod(dir, 0o700))
	default:
		_ = os.RemoveAll(old)
	}
	_ = os.Chtimes(dir, info.ModTime(), info.ModTime())
}

// compare checks a scan, stores its memory however small, and counts the folders that it did not list.
func (p *site) compare(now time.Time) (skipped int) {
	s := p.scanner()
	m := s.recall(p.file, now)
	p.agrees(s.scan(m))
	must(p.T, store(p.file, encode(s.seen, m.key)))
	for _, f := range s.seen {
		if m.known[f.dir] == f {
			skipped++
		}
	}
	return skipped
}

func TestARememberedScanEqualsAFullWalk(t *testing.T) {
	const rounds = 60
	for seed := range uint64(4) {
		p, r, skipped := newSite(t), rand.New(rand.NewPCG(seed, 0)), 0
		p.patterns = []string{"*.token"}
		p.rules = []policy.Rule{{Verdict: policy.Deny, Kind: policy.PathRule, Pattern: "closed"}, {Verdict: policy.Deny, Kind: policy.PathRule, Pattern: "*.log"}}
		for round := range rounds {
			for range 1 + r.IntN(6) {
				p.change(r)
			}
			if skipped += p.compare(p.settled()); t.Failed() {
				t.Fatalf("seed %d, round %d", seed, round)
			}
		}
		if skipped < rounds {
			t.Errorf("seed %d: only %d listings were spared", seed, skipped)
		}
	}
}

// A memory that leaves a secret out shows which folders are really not listed.
func TestOnlyAChangedFolderIsListed(t *testing.T) {
	for _, dir := range []string{"", "a/", "a/b/"} {
		p := newSite(t)
		must(t, os.MkdirAll(p.root+"/a/b", 0o700), os.WriteFile(p.root+"/"+dir+".env", nil, 0o600))
		// The first scan takes .env for an ordinary file.
		p.patterns = []string{"!.env"}
		s := p.scanner()
		_, err := s.scan(s.recall(p.file, p.settled()))
		p.patterns = nil
		key := p.scanner().recall(p.file, time.Now()).key
		must(t, err, store(p.file, encode(s.seen, key)))
		if found, err := p.scanner().scanAt(p.settled(), p.file); err != nil || len(found.Secrets) > 0 {
			t.Errorf("the unchanged %q was listed: %q, %v", dir, found.Secrets, err)
		}
		p.scan(time.Now().Add(-time.Hour)) // the clock was set back
		must(t, os.Chmod(p.root+"/"+dir, 0o750))
		p.scan(p.settled())
	}
}

func TestAMemoryIsStoredOnlyWhenItSavesWork(t *testing.T) {
	began := time.Now()
	small, p := newSite(t), newLargeSite(t)
	must(t, os.WriteFile(small.root+"/.env", nil, 0o600))
	got := []bool{small.scan(small.settled()), p.scan(began.Add(settleTime / 2)), p.scan(began.Add(-time.Hour)), p.scan(p.settled()), p.scan(p.settled())}
	must(t, os.WriteFile(p.root+"/a/b/id_rsa", nil, 0o600))
	got = append(got, p.scan(p.settled()))
	if want := []bool{false, false, false, true, false, true}; !slices.Equal(got, want) {
		t.Errorf("stored when small, fresh, from the future, settled, unchanged and changed: %v, want %v", got, want)
	}
}

func TestAMemoryOfNoUseIsReplaced(t *testing.T) {
	p := newLargeSite(t)
	p.scan(p.settled())
	for _, c := range []struct {
		name  string
		spoil func()
	}{
		{"a new pattern", func() { p.patterns = []string{"7.txt"} }},
		{"a new rule", func() { p.rules = []policy.Rule{{Verdict: policy.Deny, Kind: policy.PathRule, Pattern: "8.txt"}} }},
		{"a move", func() { must(t, os.Rename(p.root, p.root+"2")); p.root += "2" }},
		{"a cut", func() { must(t, os.Truncate(p.file, 60)) }},
		{"a FIFO", func() { must(t, os.Remove(p.file), unix.Mkfifo(p.file, 0o600)) }},
	} {
		if c.spoil(); !p.scan(p.settled()) {
			t.Errorf("the memory outlived %s", c.name)
		}
	}
	p.file = p.root + "-absent/memory"
	p.scan(time.Now().Add(time.Hour))
}

func TestScansShareAMemory(t *testing.T) {
	p := newLargeSite(t)
	now := p.settled()
	var scans sync.WaitGroup
	for range 8 {
		scans.Go(func() { p.scan(now) })
	}
	scans.Wait()
	if drafts, _ := filepath.Glob(p.file + ".*"); len(drafts) > 0 || p.compare(now) != 3 {
		t.Errorf("the memory is incomplete, or drafts are left: %q", drafts)
	}
}

// Entries come and go in /proc with no change of ctime.
func TestOtherFileSystemsAreNotRemembered(t *testing.T) {
	p := newSite(t)
	p.root = "/proc/sys/fs"
	s := p.scanner()
	if _, err := s.scan(s.recall(p.file, time.Now().Add(time.Hour))); err != nil || len(s.seen) > 0 {
		t.Errorf("%d folders were remembered: %v", len(s.seen), err)
	}
}
