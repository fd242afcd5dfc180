package history

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNoticesWaitInOrderUntilTold(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, noticeFolder, "newer.json"), []byte(`{"v":2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Post(dir, "run", Notice{Text: "and redone"}); err != nil {
		t.Fatal(err)
	}
	notices, err := Notices(dir)
	if err == nil || len(notices) != 2 || notices[0].Text != "a change was undone" || notices[1].Text != "and redone" {
		t.Fatalf("got %+v, %v", notices, err)
	}
	if err := notices[0].Told(); err != nil {
		t.Fatal(err)
	}
	if left, _ := Notices(dir); len(left) != 1 {
		t.Errorf("%+v are left", left)
	}
}
