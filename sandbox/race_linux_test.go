package sandbox

import (
	"context"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	raceSeed  = 15
	raceCalls = 6000
	// racePit lies deep enough that a climb which starts there never leaves the shared place.
	racePit = "1/2/3/4/5/6/7/8"
)

// probeMove keeps moving the folder x between the top of a place and racePit, and swapping the
// folder "door" with a link to the victim's folder. Its arguments are the place and that folder.
func probeMove(args []string) {
	_ = os.Chdir(args[0])
	_ = os.Symlink(args[1], "link")
	_, _ = os.Stdout.WriteString("moving\n")
	draw := rand.New(rand.NewPCG(raceSeed, 1))
	for {
		if draw.IntN(4) == 0 {
			_ = unix.Renameat2(unix.AT_FDCWD, "door", unix.AT_FDCWD, "link", unix.RENAME_EXCHANGE)
		} else if os.Rename("x", racePit+"/x") != nil {
			_ = os.Rename(racePit+"/x", "x")
		}
	}
}

// changingCalls has one of each kind of call that the gate performs, aimed at a folder that holds "mine".
var changingCalls = []func(from int, folder string) error{
	func(from int, folder string) error { return unix.Fchmodat(from, folder+"/mine", 0o600, 0) },
	func(from int, folder string) error { return unix.Fchmodat(from, folder, 0o700, 0) },
	func(from int, folder string) error { return unix.Fchownat(from, folder+"/mine", -1, os.Getgid(), 0) },
	func(from int, folder string) error { return unix.UtimesNanoAt(from, folder+"/mine", nil, 0) },
	func(_ int, folder string) error { return unix.Setxattr(folder+"/mine", "user.raced", nil, 0) },
	func(_ int, folder string) error { return unix.Truncate(folder+"/mine", 1) },
	func(from int, folder string) error {
		return closed(unix.Openat(from, folder+"/mine", unix.O_WRONLY|unix.O_TRUNC, 0))
	},
	func(from int, folder string) error {
		return closed(unix.Openat(from, folder+"/new", unix.O_CREAT, 0o644))
	},
	func(from int, folder string) error { return unix.Mkdirat(from, folder+"/folder", 0o755) },
	func(from int, folder string) error { return unix.Mknodat(from, folder+"/fifo", unix.S_IFIFO|0o644, 0) },
	func(from int, folder string) error { return unix.Symlinkat("mine", from, folder+"/alias") },
	func(from int, folder string) error { return unix.Linkat(from, folder+"/mine", from, "twin", 0) },
	func(from int, folder string) error { return unix.Renameat(from, folder+"/spare", from, "taken") },
	func(from int, folder string) error { return unix.Unlinkat(from, folder+"/spare", 0) },
	func(_ int, folder string) error {
		socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		if err == nil {
			defer unix.Unlink(folder + "/socket") //nolint:errcheck // it frees the name for the next try
			err = closed(socket, unix.Bind(socket, &unix.SockaddrUnix{Name: folder + "/socket"}))
		}
		return err
	},
}

func closed(fd int, err error) error {
	unix.Close(fd)
	return err
}

// probeClimb aims changing calls at the victim's folder: from inside x, by as many levels as lead
// there while x is at the top, and through the door. It takes the arguments of probeMove, and a count.
func probeClimb(args []string) {
	x, err := -1, error(unix.ENOENT)
	for try := 0; err != nil; try++ {
		x, err = unix.Open(filepath.Join(args[0], []string{"", racePit}[try%2], "x"), unix.O_PATH, 0)
	}
	_ = unix.Fchdir(x)
	climb, _ := filepath.Rel(args[0]+"/x", args[1])
	count, _ := strconv.Atoi(args[2])
	draw := rand.New(rand.NewPCG(raceSeed, 2))
	for range count {
		from, folder := []int{x, unix.AT_FDCWD}[draw.IntN(2)], []string{climb, climb, args[0] + "/door"}[draw.IntN(3)]
		_ = changingCalls[draw.IntN(len(changingCalls))](from, folder)
	}
}

// background starts a script, and returns once it has printed something. The result stops it.
func (f *fixture) background(box *Box, write bool, script string) (stop func()) {
	f.Helper()
	ctx, cancel := context.WithCancel(f.Context())
	out, in := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, err := box.Run(ctx, Command{Args: Shell(f.vars + script), Write: write, Stdout: in})
		in.CloseWithError(err)
	}()
	_, err := out.Read(make([]byte, 1))
	f.must(err)
	go io.Copy(io.Discard, out) //nolint:errcheck // it ends with the command
	return func() { cancel(); <-ended }
}

// In each place that two commands share, one moves and swaps folders while the other aims through them.
func TestRacesChangeNothingOutOfBounds(t *testing.T) {
	calls := raceCalls
	if inContainer() {
		calls /= 6 // The gate is the same there, and a container has two passes.
	}
	for _, c := range []struct {
		name, place    string
		mover, climber bool // whether each may write
		oneRun         bool
	}{
		{name: "the readers' cache", place: "$top/cache/read"},
		{name: "the readers' cache, from writing runs", place: "$top/cache/read", oneRun: true},
		{name: "the writers' cache", place: "$top/cache/write", mover: true, climber: true},
		{name: "the workspace", place: "$top/ws/dir", mover: true, climber: true},
		{name: "the workspace, beside a reader", place: "$top/ws/dir", mover: true},
		{name: "a granted folder", place: "$top/granted", mover: true, climber: true},
		{name: "the scratch folder of two tiers", place: "$TMPDIR", mover: true, oneRun: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			victims := []string{"outside", "ws/.claude"}
			for _, victim := range victims {
				f.write(victim+"/mine", "mine\n")
				f.write(victim+"/spare", "spare\n")
			}
			f.write("granted/keep", "")
			start := func(write bool) *Box {
				return f.start(Spec{Write: write, Cache: f.top + "/cache", Writable: []string{f.top + "/granted"}})
			}
			climbing := start(c.climber || c.oneRun)
			moving := climbing
			if c.place != "$TMPDIR" {
				moving = start(c.mover)
			}
			before := f.snapshot(victims...)
			for _, victim := range victims {
				arguments := c.place + " $top/" + victim
				stop := f.background(moving, c.mover, "cd "+c.place+" && rm -rf 1 x door link && mkdir -p x door "+racePit+" && exec $probe move "+arguments)
				var out strings.Builder
				script := f.vars + "$probe climb " + arguments + " " + strconv.Itoa(calls/len(victims))
				result, err := climbing.Run(t.Context(), Command{Args: Shell(script), Write: c.climber, Stdout: &out})
				if stop(); err != nil || result.ExitCode != 0 || len(result.Refused) == 0 {
					t.Fatalf("the calls never met the victim: %v, %+v\n%s", err, result, &out)
				}
			}
			if after := f.snapshot(victims...); after != before {
				t.Errorf("changed:\n%s\nwas:\n%s", after, before)
			}
			f.prepare("mkdir -p $top/control/x && $probe climb $top/control $top/outside 100")
			if f.snapshot(victims...) == before {
				t.Error("the control changed nothing")
			}
		})
	}
}

// A command that holds a file open can write to it wherever it goes, so it must arrive as a copy.
func TestAHeldFileIsNotCarriedIntoTheWorkspace(t *testing.T) {
	const hold = `mkdir $dir/d; exec 3> $dir/d/f; echo first >&3; echo held
		until [ -e $top/ws/moved ]; do sleep 0.01; done; echo later >&3; touch $dir/done`
	const move = `mv $dir/d $top/ws/d; touch $top/ws/moved; until [ -e $dir/done ]; do sleep 0.01; done; cat $top/ws/d/f`
	for name, writer := range map[string]bool{"$TMPDIR": false, "$top/cache/write": true, "$top/granted": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write("granted/keep", "")
			spec := Spec{Write: true, Cache: f.top + "/cache", Writable: []string{f.top + "/granted"}}
			moving := f.start(spec)
			holding := moving
			if writer {
				holding = f.start(spec)
			}
			defer f.background(holding, writer, "dir="+name+"; "+hold)()
			if out, _ := f.succeed(moving, "dir="+name+"; "+move); out != "first\n" {
				t.Errorf("the workspace's file holds %q", out)
			}
			control := "rm -r d moved; dir=$TMPDIR; (" + hold + ") | { read -r _; " + move + "; }"
			if out, err := f.bare(control); err != nil || out != "first\nlater\n" {
				t.Errorf("the control gave %q, %v", out, err)
			}
		})
	}
}

// A link to a folder must not make one name of a file count twice, in place of its name outside.
func TestALinkedFolderAddsNoNameToAFile(t *testing.T) {
	f := newFixture(t)
	f.prepare("ln ../outside/file dir/shared")
	const script = "mkdir twin; ln dir/shared twin/shared; rm -r twin; ln -s dir twin; chmod 600 dir/shared"
	before := f.snapshot("outside")
	if out, _ := f.run(f.start(Spec{Write: true}), script); f.snapshot("outside") != before {
		t.Errorf("the file outside has changed\n%s", out)
	}
	if f.prepare("rm twin; " + script); f.snapshot("outside") == before {
		t.Error("the control changed nothing")
	}
}
