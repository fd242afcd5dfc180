// Package wire is the protocol between a supervisor and its worker: gob
// messages on one byte stream. Gob, unlike JSON, carries file names and
// arguments that are not UTF-8 unchanged. It touches nothing but that stream.
package wire

import (
	"net/netip"
	"slices"
	"time"

	"github.com/cordon/cordon/policy"
)

// Version is checked by the worker before it does anything else.
const Version = 6

// Request goes to the worker. One field besides ID is set.
type Request struct {
	// ID names the job that the request starts or belongs to.
	ID         uint64
	Setup      *Setup
	SecretScan *SecretScan
	Exec       *Exec
	File       *FileOp
	Restore    *Restore
	// Input is the next piece of a command's input, sent after Reply.WantInput.
	Input    []byte
	EndInput bool
	// Hangup closes one of a command's outputs: 1 or 2.
	Hangup int
	// Signal tells a command to end, and leaves it time to clean up. Cancel ends any job at once.
	Signal int
	Cancel bool
	// Pause starts a job that holds all others still. It answers Reply.Paused once they are.
	Pause bool
	Ack   *Ack
	Frame *Frame
}

// Reply comes from the worker, and is not trusted. One field besides ID is set.
type Reply struct {
	ID             uint64
	Ready          *Ready
	Stdout, Stderr []byte
	WantInput      bool
	Paused         bool
	// Change and Sync wait for an Ack.
	Change *Change
	Sync   *Sync
	Report *Report
	// Committed is a file's real path. The Ack that it waits for says what git's HEAD has there.
	Committed string
	Done      *Done
	Frame     *Frame
	// Publish names the loopback addresses of a writer's new listener, and Withdraw those at which none listens any more.
	Publish, Withdraw []netip.AddrPort
}

// Setup is the first request, and fixes the run's ceiling. Its paths are real ones.
type Setup struct {
	Version   int
	Workspace string
	GitDirs   []string
	// Read is readable except for Closed.
	Read, Closed []string
	// Scratch is emptied when the worker ends. Shm stands in for /dev/shm.
	Scratch, Shm string
	Reader       Tier
	// Writer is nil in a read-only run.
	Writer *Tier
	// Lock is the file that a workspace's writers lock for each change, unless there is
	// TreeLock, which those of all projects lock. No command can open either.
	Lock, TreeLock string
	// List is set if the worker was started with ListFD. Kept is then the folder for removed files, or empty.
	List        bool
	Kept        string
	SecretNames []string
	// Rules are the deny and ask rules on paths.
	Rules  []policy.Rule
	Limits Limits
	// ABI is the Landlock ABI to use. In a container the worker finds it out, and this is
	// only a cap: zero for none, or NoLandlock. Once the worker is ready, zero means no Landlock.
	ABI int
	// Container is set by a worker that was started with worker.ContainerArg.
	Container bool
	// Private is set where the run has PID, IPC and network namespaces of its own: in a container, or a private view.
	Private bool
	// Umask is for a container, which does not inherit the user's.
	Umask int
}

// Readable lists what both tiers may read.
func (s *Setup) Readable() []string {
	paths := slices.Concat(s.Read, s.GitDirs, []string{s.Workspace, s.Scratch})
	if s.Writer != nil {
		paths = append(paths, s.Writer.Granted...)
	}
	return paths
}

// Guarded lists the trees in which the run's changes are judged and announced.
func (s *Setup) Guarded() []string {
	if s.Writer == nil {
		return nil
	}
	return slices.Concat([]string{s.Workspace}, s.GitDirs, s.Writer.Granted)
}

// OwnsNamespaces reports whether a tier may use every terminal and IPC object that it can name. They must be
// the run's alone, and a read-only command must be kept from those of a writer.
func (s *Setup) OwnsNamespaces(tier *Tier) bool {
	return s.Private && (s.Writer == nil || tier == s.Writer)
}

// Locks lists those of Lock and TreeLock that are set.
func (s *Setup) Locks() []string {
	return slices.DeleteFunc([]string{s.Lock, s.TreeLock}, func(path string) bool { return path == "" })
}

// NoLandlock, as Setup.ABI, makes a container's worker act as on a kernel without Landlock.
const NoLandlock = -1

// Tier is what differs between read-only and writing commands.
type Tier struct {
	Env []string
	// Own lists the folders that are the tier's to change freely.
	Own []string
	// Granted lists further folders and files, guarded like the workspace.
	Granted []string
	// Proxy is the loopback port of the egress proxy, or zero. In a container
	// the worker listens there, and passes each connection on as Frames.
	Proxy int
}

// Limits end a command that passes them.
type Limits struct {
	Processes               int
	Memory, Scratch, Output int64
}

// Ready answers Setup.
type Ready struct {
	Err string
	// ABI is the Landlock ABI in effect, or zero in a container without Landlock.
	ABI int
}

// Frame is one step of a connection to the proxy, or to a published listener. One field besides Stream and To is set.
type Frame struct {
	Stream uint64
	Open   bool
	// To goes with an Open from the supervisor.
	To   netip.AddrPort
	Data []byte
	// Taken is how many more bytes have been read, and so may be sent.
	Taken int
	// End ends the sender's data, and Close the whole connection.
	End, Close bool
}

// SecretScan lists, by real path, what only a walk of the workspace can find.
type SecretScan struct {
	// Secrets includes hard links to secrets, and the targets of links named like one.
	Secrets []string
	// Pinned is protected because a protected path points to it.
	Pinned []string
}

// Exec starts a command.
type Exec struct {
	// Call names the command in the list of unannounced changes.
	Call string
	Args []string
	// Script means that Args are a shell, "-c" and a script.
	Script bool
	Dir    string
	// Env is added to the tier's.
	Env                            []string
	Write, Approved, Input, Joined bool
	Timeout                        time.Duration
}

// FileOp mirrors sandbox.FileOp.
type FileOp struct {
	ID                   string
	Tool                 string
	Path                 string
	Pattern              string
	Offset, Limit, Depth int
	Content              string
	Old, New             string
	ReplaceAll           bool
	Preview              bool
	Base                 string
	Seen                 Seen
	Since                time.Time
	Approved             bool
	MaxBytes             int
}

// Seen is how much a model knows of one state of a file. The zero value is nothing.
type Seen struct {
	// Digest identifies the content, or its absence.
	Digest string `json:"digest"`
	// Lines counts the lines, from the first, that were shown whole.
	Lines int `json:"lines"`
}

// Ack lets a Change happen, unless Err is set.
type Ack struct {
	Err string
	// SHA256 answers Reply.Committed, with the hash of each committed version and spaces between.
	SHA256 string
	// Room answers Sync.
	Room int64
}

// Refusal mirrors sandbox.Refusal.
type Refusal struct{ Kind, Op, Target, Reason string }

// Done ends a job.
type Done struct {
	// Err is a failure of the sandbox, not of the job.
	Err      string
	ExitCode int
	Limit    string

	Text       string
	Failed     bool
	Diff, Base string
	Seen       Seen

	Changed []string
	Refused []Refusal
}
