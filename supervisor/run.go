package supervisor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/history"
	"github.com/cordon/cordon/supervisor/internal/journal"
	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// maxShortfalls keeps a run's reason readable when hundreds of its children fall short.
const maxShortfalls = 5

// run is one agent's work on one task, with fixed rights, one box and one trace.
type run struct {
	*session
	tree               *tree
	id                 string
	parent, parentCall string
	agent              agents.Definition
	task               string
	rights             policy.Rights
	model              model.Model
	modelName          string
	granted            runGrants
	// secrets is the session's set, watched for what this run meets.
	secrets *mask.Set

	// direct names the agent of a root run that has no orchestrator.
	direct string
	review *reviewing

	history history.Conversation
	log     *history.Writer
	// follows is the run whose conversation this one inherited.
	follows string
	// seen belongs to the same conversation as history.
	seen *history.Seen
	// seenBeforeTurn holds the entries of seen that results still on their way to the model have
	// replaced. It is nil where calls come one by one.
	seenBeforeTurn map[string]sandbox.Seen
	// compactedSize is the history's size after the last compaction.
	compactedSize int

	box     *sandbox.Box
	journal *journal.Writer
	bill    bill
	turns   int
	answer  string
	// Only the goroutine of the run's loop touches these lists.
	links    []*mcpLink
	jobs     []*job
	detached []*detached
	// fetched holds the latest web pages, for the same goroutine.
	fetched []fetchedPage

	mu         sync.Mutex
	trace      *traces.Writer
	shortfalls []string
	exposure   exposure
}

// newID is random throughout, so that a short prefix is enough to tell runs apart.
func newID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // Never fails.
	return hex.EncodeToString(id[:])
}

func (s *session) newRoot(def agents.Definition, task string) *run {
	return s.rootWith(s.nextSetup(), def, task)
}

func (s *session) rootWith(chosen setup, def agents.Definition, task string) *run {
	return &run{
		session: s, tree: &tree{setup: chosen, parallel: s.Limits.Parallel},
		id: newID(), agent: def, task: task, model: chosen.model, modelName: chosen.modelName,
		rights: s.rootRights(def, chosen.mode), secrets: s.secrets.Watched(),
	}
}

// perform does work between the start and the end of the run's box and trace.
func (r *run) perform(ctx context.Context, work func(context.Context) error) (Outcome, error) {
	started := time.Now()
	if err := r.createTrace(); err != nil {
		return Outcome{Run: r.id, Status: traces.Failed, Reason: err.Error()}, err
	}
	r.journal = r.newJournal()
	r.seen = cmp.Or(r.seen, history.NewSeen())
	err := r.confined(ctx, work)
	err = cmp.Or(err, r.closeJournal(), r.log.Close())
	outcome, err := r.judge(ctx, err)
	if closeErr := r.closeTrace(outcome, time.Since(started)); closeErr != nil && err == nil {
		outcome.Status, outcome.Reason, err = traces.Failed, closeErr.Error(), closeErr
	}
	return outcome, err
}

func noTraceFolder(err error) error {
	return fmt.Errorf("nothing runs without a trace: %w\nhint: CORDON_HOME must name a folder that you can write to, outside the project", err)
}

func (r *run) createTrace() (err error) {
	if err := r.checkFolder(); err != nil {
		return err
	}
	if err := r.Project.folder.Register(); err != nil {
		return noTraceFolder(err)
	}
	dir := r.sessionDir()
	for _, folder := range []string{dir, r.Project.cacheDir()} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return noTraceFolder(err)
		}
	}
	r.trace, err = r.openTrace(filepath.Join(dir, r.id+".jsonl"))
	return err
}

// confined returns once every process of the run is gone.
func (r *run) confined(ctx context.Context, work func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return errors.Join(err, r.learnSecrets(), r.recordStart(sandbox.Enforcement{}))
	}
	box, err := r.startBox(ctx)
	// Before the first line of the trace, since a task can quote a secret.
	unmasked := r.learnSecrets()
	if err != nil {
		return errors.Join(err, r.recordStart(sandbox.Enforcement{}))
	}
	r.box = box
	if err = errors.Join(unmasked, r.recordStart(box.Enforcement())); err == nil {
		err = contain(ctx, work)
		r.endDetached()
		err = cmp.Or(err, r.endJobs(), r.endMCP())
	}
	if closeErr := box.Close(); closeErr != nil {
		return errors.Join(err, r.record(traces.Notice{Text: "closing the sandbox: " + closeErr.Error()}))
	}
	return err
}

// contain turns a panic into the run's failure, so that its processes still end, its trace is
// closed and a caller that holds the terminal can give it back.
func contain(ctx context.Context, work func(context.Context) error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a bug in Cordon: %v\n%s", fault, debug.Stack())
		}
	}()
	return work(ctx)
}
