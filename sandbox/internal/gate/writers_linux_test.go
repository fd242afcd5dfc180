package gate

import (
	"os"
	"path/filepath"
	"testing"
)

func TestACloseJustBeforeTheRunsOwnIsSeen(t *testing.T) {
	for flags, shared := range map[int]bool{os.O_WRONLY: true, os.O_RDONLY: false} {
		path := filepath.Join(t.TempDir(), "file")
		own, err := os.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		var w writers
		id := stampAt(path).id
		w.start()
		w.add(path, id)
		defer os.NewFile(uintptr(w.fd), "inotify").Close()
		w.keepClosesApart(w.files[id], path)
		other, err := os.OpenFile(path, flags, 0)
		if err != nil {
			t.Fatal(err)
		}
		other.Close()
		own.Close()
		if file := w.find(id); file.shared != shared || file.open != 0 {
			t.Errorf("beside an open with flags %d, got %+v", flags, file)
		}
		if w.keepOnly(nil); len(w.watches)+len(w.folders) > 0 {
			t.Errorf("watches stay: %v, %v", w.watches, w.folders)
		}
	}
}
