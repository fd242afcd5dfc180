// Package supervisor runs agents: the loop, delegation, approvals and limits.
//
// It holds the keys and writes the traces, and it runs no tool itself: every
// command and file operation goes to the run's sandbox. An action is traced
// before it happens, and does not happen if the trace cannot be written.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/catalogue"
	"github.com/cordon/cordon/supervisor/model/embed"
	"github.com/cordon/cordon/traces"
)

var (
	// ErrUsage matches every error that a different request or configuration would avoid.
	ErrUsage = errors.New("wrong usage")
	// ErrProvider matches every error that means the model's provider failed.
	ErrProvider = errors.New("the model's provider failed")
)

// usageError matches ErrUsage without adding its words to the message.
type usageError struct{ error }

func (usageError) Is(target error) bool { return target == ErrUsage }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Options configures a Session.
type Options struct {
	// Project comes from FindProject.
	Project Project
	// Resume names a session to go on with: its id, a unique prefix of that, or LastSession.
	Resume string
	// Model serves every agent that names no other. A session that only calls Exec needs none.
	Model model.Model
	// ModelName is PROVIDER:MODEL, as the traces record it.
	ModelName string
	Mode      policy.Mode
	// Profile caps every run, one that Task.Agent names too.
	Profile policy.Profile
	Rules   []policy.Rule
	// SaveRule keeps an allow rule for later sessions. If it is nil, saving is not offered.
	SaveRule func(policy.Rule) error
	// Agents is the roster; nil means the built-in agents.
	Agents []agents.Definition
	// OpenModel opens the model that a definition names. If it is nil, Model serves that agent too.
	OpenModel func(name string) (model.Model, error)
	// Embedder adds meaning to the document index. If it is nil, the index ranks by words alone.
	Embedder *embed.Client
	// Prices, by PROVIDER:MODEL, come before the catalogue's.
	Prices  map[string]catalogue.Price
	Limits  Limits
	Grants  Grants
	Sandbox Sandbox
	Web     Web
	// MCP lists the servers whose tools full-tier runs get.
	MCP []MCPServer
	// AllowUnstorable lets a file change, with no undo, when it is unreadable or does not fit under Limits.UndoStore.
	AllowUnstorable bool
	// Approver is nil when nobody can be asked.
	Approver Approver
	// OnEvent, if set, gets each event once it is in its trace: one at a time, in order, and
	// on a goroutine that no run depends on. Run and Exec return after their last event.
	OnEvent func(traces.Event)
	// OnDelta, if set, gets the pieces of replies as they arrive, in one order with OnEvent's events.
	OnDelta func(Delta)
	// ApproverQueues gives Approver each request as it arises, concurrently, so that it can show all that wait.
	ApproverQueues bool
	// Exclusive keeps other Sessions out of the conversation between tasks too, until Close.
	Exclusive bool
}

// Session is a conversation in one project: each task starts from the history of the one before.
// Its methods may be called concurrently, and tasks then take turns.
type Session struct{ shared *session }

// session is what every run of a Session shares.
type session struct {
	Options
	sessionID string
	// resumedAgent is the agent that a resumed session was held with, if not the orchestrator.
	resumedAgent string
	// floor holds a token while a task has the conversation.
	floor     chan struct{}
	workspace *sandbox.Workspace
	backend   backendChoice
	secrets   *mask.Set
	approvals approvalQueue
	// saved holds the rules that the user saved during the session.
	saved  runGrants
	events eventQueue
	// supplied holds, as keys, the URLs that the user or a search result gave.
	supplied sync.Map
	// listings holds an mcpListing by server.
	listings sync.Map
	// unlock is set while the session's folder is locked. It belongs to whoever has the floor.
	unlock func()

	mu   sync.Mutex
	next setup
	// working is the tree of the latest task.
	working *tree
}

// Task is one piece of work.
type Task struct {
	Text string
	// Agent names the agent that does it directly; empty means the orchestrator, or the agent of a resumed session.
	Agent string
}

// Outcome is how a run ended.
type Outcome struct {
	// Run is the run's id.
	Run string
	// Answer is the final answer or, for a run that ended early, the last that it said.
	Answer string
	// Reason says why Status is not traces.Done.
	Reason string
	Status traces.Status
}

// NewSession checks the options. It creates nothing until the first run.
func NewSession(opts Options) (*Session, error) {
	if p := opts.Project; p.Root == "" || p.Dir == "" || p.Home == "" {
		return nil, usagef("a session needs a project from FindProject")
	}
	if err := opts.Limits.check(); err != nil {
		return nil, err
	}
	if err := checkSealKey(opts.Grants); err != nil {
		return nil, err
	}
	opts.Limits = opts.Limits.withDefaults()
	if _, err := policy.NewSecrets(opts.Grants.Secrets); err != nil {
		return nil, usagef("--secret: %w", err)
	}
	workspace, err := sandbox.OpenWorkspace(opts.Project.Root, opts.Grants.Secrets...)
	if err != nil {
		return nil, err
	}
	if opts.Rules, err = realRules(opts.Rules, workspace); err != nil {
		return nil, err
	}
	opts.Grants.Hosts = withAllowedHosts(opts.Grants.Hosts, opts.Rules)
	if opts.Agents == nil {
		opts.Agents = agents.Builtin()
	}
	s := &session{
		Options:   opts,
		sessionID: newID(),
		floor:     make(chan struct{}, 1),
		workspace: workspace.WithRules(opts.Rules),
		next:      setup{mode: opts.Mode, model: opts.Model, modelName: opts.ModelName, roster: opts.Agents},
		secrets:   mask.Variables(os.Getenv, opts.Grants.Env...),
		events:    eventQueue{deliver: opts.OnEvent},
	}
	for _, server := range opts.MCP {
		s.secrets.Add(server.Secrets)
	}
	if err := s.spec(policy.Full).Check(); err != nil {
		return nil, usageError{s.secrets.Error(err)}
	}
	if opts.Resume != "" {
		if err := s.resume(); err != nil {
			return nil, err
		}
	}
	return &Session{s}, nil
}

// Run carries out a task, and returns once all that it started has ended.
//
// A limit, an approval that nobody could give and a cancelled ctx are outcomes,
// not errors. An error means that the task was refused or has status traces.Failed.
func (s *Session) Run(ctx context.Context, task Task) (Outcome, error) {
	task.Agent = cmp.Or(task.Agent, s.shared.resumedAgent)
	return s.start(ctx, task, (*run).converse)
}

func (s *Session) start(ctx context.Context, task Task, work func(*run, context.Context) error) (Outcome, error) {
	chosen := s.shared.nextSetup()
	def, err := chosen.accept(task)
	if err != nil {
		return Outcome{}, err
	}
	defer s.shared.events.flush(context.WithoutCancel(ctx))
	ctx, cancel := s.shared.Limits.bound(ctx)
	defer cancel()
	r := s.shared.rootWith(chosen, def, task.Text)
	if r.model, r.modelName, err = r.modelFor(def); err != nil {
		return Outcome{}, err
	}
	r.direct = task.Agent
	return r.lead(ctx, func(ctx context.Context) error { return work(r, ctx) })
}
