package folders

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// use finds a folder, which it makes if need be, and gives it records.
func use(t *testing.T, r Registry, root string) Binding {
	t.Helper()
	must(t, os.MkdirAll(root, 0o700))
	b, err := r.Find(root)
	must(t, err)
	must(t, b.Register())
	must(t, os.MkdirAll(b.HistoryDir(), 0o700))
	return b
}

func expectShared(t *testing.T, when string, a, b Binding, history, trust bool) {
	t.Helper()
	if (a.HistoryDir() == b.HistoryDir()) != history || (a.TrustDir() == b.TrustDir()) != trust {
		t.Errorf("%s: want history shared %v and trust shared %v, got\n%+v\n%+v", when, history, trust, a.note, b.note)
	}
}

func TestFoldersThatSwapNamesKeepTheirOwn(t *testing.T) {
	r, top := In(t.TempDir()), t.TempDir()
	a, b := use(t, r, top+"/a\xff"), use(t, r, top+"/b")
	for _, move := range [][2]string{{"/a\xff", "/c"}, {"/b", "/a\xff"}, {"/c", "/b"}} {
		must(t, os.Rename(top+move[0], top+move[1]))
	}
	if !a.Moved() {
		t.Error("the swap went unnoticed")
	}
	expectShared(t, "before", a, b, false, false)
	expectShared(t, "a", a, use(t, r, top+"/b"), true, true)
	expectShared(t, "b", b, use(t, r, top+"/a\xff"), true, true)
}

func TestAReusedInodeIsAnotherFolder(t *testing.T) {
	r, root := In(t.TempDir()), t.TempDir()+"/p"
	for range 50 {
		old := use(t, r, root)
		must(t, os.Remove(root))
		expectShared(t, "made again", old, use(t, r, root), false, false)
	}
}

func TestRecordsNamedAfterAPathGoToOneFolder(t *testing.T) {
	for name, damage := range map[string]string{"sound": "", "torn": `{"v":1,"pa`, "out of bounds": `{"v":1,"history":"../.."}`} {
		r, top := In(t.TempDir()), t.TempDir()
		records := r.recordsDir(digest(top + "/p"))
		must(t, os.MkdirAll(records, 0o700))
		first := use(t, r, top+"/p")
		if first.HistoryDir() != records || first.TrustDir() != records {
			t.Fatalf("%s: %+v", name, first.note)
		}
		if damage != "" {
			must(t, os.WriteFile(r.notePath(first.note.Path), []byte(damage), 0o600))
		}
		must(t, os.Rename(top+"/p", top+"/q"))
		expectShared(t, name+", at the old path", first, use(t, r, top+"/p"), false, false)
		expectShared(t, name+", at the new path", first, use(t, r, top+"/q"), true, true)
	}
}

func TestAnAdoptionOutlastsARunningSession(t *testing.T) {
	r, top := In(t.TempDir()), t.TempDir()
	gone, running := use(t, r, top+"/gone"), use(t, r, top+"/p")
	must(t, os.Remove(top+"/gone"))
	_, err := running.Adopt("", top+"/gone")
	must(t, err)
	must(t, running.Register())
	expectShared(t, "adopted", gone, use(t, r, top+"/p"), true, false)
}

func TestStoredNote(t *testing.T) {
	r, root := In(t.TempDir()), t.TempDir()
	sample, err := os.ReadFile("testdata/v1.json")
	must(t, err)
	own := r.notePath(use(t, r, root).note.Folder)
	id := strings.TrimSuffix(filepath.Base(own), ".json")
	must(t, os.WriteFile(own, []byte(strings.Replace(string(sample), strings.Repeat("1", 24), id, 1)), 0o600))
	if b := use(t, r, root); b.HistoryDir() != r.recordsDir(strings.Repeat("2", 24)) || b.TrustDir() != r.recordsDir(strings.Repeat("3", 24)) {
		t.Errorf("%+v", b.note)
	}
	must(t, os.WriteFile(own, []byte(`{"v":2}`), 0o600))
	if _, err := r.Find(root); err == nil || !strings.Contains(err.Error(), "upgrade Cordon") {
		t.Errorf("a newer note gave %v", err)
	}
}
