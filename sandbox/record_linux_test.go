package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

func TestNewPathsAreListedOrAnnounced(t *testing.T) {
	FirstPassOnly(t, "only a local worker shares a list")
	// new/a stays open, so that the run still holds it when it is renamed.
	const script = `mkdir new; exec 4>new/a; ln -s a "new/b	c"; echo >>a.txt; mkdir .git/refs/x; echo >$TMPDIR/y; mv new/a new/z`
	all := []string{"new", "new/a", "new/b\tc", "a.txt", ".git/refs/x", "new/z"}
	for name, c := range map[string]struct {
		flags             int
		refusal           error
		announced, listed []string
	}{
		"as a rule":                  {os.O_WRONLY, nil, []string{"new", "a.txt", ".git/refs/x"}, []string{"new/a", "new/b\tc", "new/z"}},
		"the list cannot be written": {os.O_RDONLY, nil, all, nil},
		"the journal cannot start":   {os.O_WRONLY, errors.New("no room"), []string{"new", "a.txt", ".git/refs/x"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			list, err := os.OpenFile(f.top+"/list", c.flags|os.O_CREATE, 0o600)
			f.must(err)
			defer list.Close()
			var announced, listed []string
			box := f.start(Spec{Write: true, Recorder: Recorder{List: list, Before: func(change Change) error {
				announced = append(announced, change.Path)
				return c.refusal
			}}})
			// The command has no descriptor for the list, and cannot get the worker's.
			_, err = box.Run(t.Context(), Command{ID: "c1", Write: true, Args: Shell(script + `; echo x >&3; for f in /proc/*/fd/3; do
				[ $f -ef ../list ] && echo x >>$f; done`)})
			f.must(err)
			text, err := os.ReadFile(list.Name())
			f.must(err)
			created, size, err := ParseList(string(text) + "1\ttorn")
			f.must(err)
			for _, made := range created {
				if made.Call == "c1" {
					listed = append(listed, made.Path)
				}
			}
			if !slices.Equal(announced, c.announced) || !slices.Equal(listed, c.listed) || size != len(text) {
				t.Errorf("announced %q, and listed %q in %q", announced, listed, text)
			}
		})
	}
}

func TestOnlyAFileThatNobodyHoldsIsMovedAside(t *testing.T) {
	FirstPassOnly(t, "only a local worker shares a list")
	f := newFixture(t)
	f.prepare("mkdir ../kept; for f in plain linked held large; do echo $f > $f; done; ln linked twin; seq 1000 >> large; echo " + token + " > ../kept/old")
	list, err := os.Create(f.top + "/list")
	f.must(err)
	defer list.Close()
	var announced []string
	box := f.start(Spec{Write: true, Read: []string{f.top}, Recorder: Recorder{
		List: list, Kept: f.top + "/kept", Room: func(string, int64) (int64, error) { return 100, nil },
		Before: func(c Change) error { announced = append(announced, c.Path); return nil },
	}})
	out, _ := f.succeed(box, "exec 3< held; ! rmdir plain; rm plain linked held large; cat /dev/fd/3; ! cat ../kept/*; ! rm ../kept/old")
	read, err := box.File(t.Context(), FileOp{Tool: "grep", Path: f.top, Pattern: "^(plain|" + token + ")$"})
	if f.must(err); strings.Contains(out, token) || !strings.Contains(out, "held\n") || strings.Contains(read.Text, "kept") {
		t.Errorf("the command printed %q, and grep found %q", out, read.Text)
	}
	// The failed rmdir has announced it, so only a later command can move one.
	f.write("ws/plain", "plain\n")
	f.succeed(box, "rm plain")
	if kept, _ := f.bare("rm ../kept/old; cat ../kept/*"); kept != "plain\n" || !slices.Equal(announced, []string{"plain", "linked", "held", "large"}) {
		t.Errorf("kept %q, and announced %q", kept, announced)
	}
}

func FuzzParseList(f *testing.F) {
	for _, seed := range []string{"1\t5\t\"c\"\t\"a/b\"\n1\t", "1\t5\t\"c\"\t\"../b\"\n", "1\t5\t\"c\"\t\"/b\"\n", "2\t5\t\"c\"\t\"b\"\t../k\n", "\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		created, size, err := ParseList(text)
		if size > len(text) || err != nil && created != nil || len(created) > 0 && text[0] != '1' && text[0] != '2' {
			t.Errorf("got %v, %d, %v", created, size, err)
		}
		for _, c := range created {
			if !policy.Within(filepath.Join("/ws", c.Path), "/ws") || filepath.IsAbs(c.Path) || filepath.Dir(c.Kept) != "." {
				t.Errorf("%q leads out of the workspace", c.Path)
			}
		}
	})
}
