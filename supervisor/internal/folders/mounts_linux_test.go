package folders

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func mount(t *testing.T, kind, options string) string {
	dir := t.TempDir()
	if err := unix.Mount(kind, dir, kind, 0, options); err != nil {
		if os.Getenv("CI") == "true" && os.Geteuid() == 0 {
			t.Fatal(err)
		}
		t.Skipf("this needs the right to mount %s: %v", kind, err)
	}
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

func TestAFolderOfAnImageOutlastsItsFirstWrite(t *testing.T) {
	r, layers := In(t.TempDir()), mount(t, "tmpfs", "")
	must(t, os.MkdirAll(layers+"/image/app", 0o700))
	container := func(name string) string {
		must(t, os.MkdirAll(layers+"/"+name+"/upper", 0o700))
		must(t, os.MkdirAll(layers+"/"+name+"/work", 0o700))
		return mount(t, "overlay", fmt.Sprintf("lowerdir=%[1]s/image,upperdir=%[1]s/%[2]s/upper,workdir=%[1]s/%[2]s/work", layers, name)) + "/app"
	}
	app := container("one")
	before := use(t, r, app)
	must(t, os.WriteFile(app+"/file", nil, 0o600))
	expectShared(t, "after a write", before, use(t, r, app), true, true)
	expectShared(t, "a second mount of the image", before, use(t, r, container("two")), false, false)
	must(t, os.RemoveAll(app))
	expectShared(t, "made again", before, use(t, r, app), false, false)
}

func TestWithoutLastingIdentityOnlyHistoryStaysWithThePath(t *testing.T) {
	r, root := In(t.TempDir()), mount(t, "ramfs", "")+"/p"
	clone := func() Binding {
		must(t, os.RemoveAll(root))
		must(t, os.MkdirAll(root+"/.git", 0o700))
		must(t, os.WriteFile(root+"/.git/description", nil, 0o600))
		return use(t, r, root)
	}
	first := clone()
	must(t, os.WriteFile(root+"/file", nil, 0o600))
	expectShared(t, "after a write", first, use(t, r, root), true, true)
	expectShared(t, "another clone", first, clone(), true, false)
}
