package sandbox

import (
	"os"
	"testing"
)

func TestAnotherBoxsScratchIsChangeable(t *testing.T) {
	w, err := OpenWorkspace(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	scratch, err := newScratch(w.root)
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(scratch)
	for path, want := range map[string]bool{scratch + "/x": true, w.root + "/x": true, "relative": true, w.root + "-beside": false} {
		if got := (Spec{Workspace: w}).Changeable(path); got != want {
			t.Errorf("Changeable(%q) = %v, want %v", path, got, want)
		}
	}
}
