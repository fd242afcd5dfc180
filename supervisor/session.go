// Package supervisor runs agents: the loop, delegation, approvals and limits.
//
// It holds the keys and writes the traces, and it runs no tool itself: every
// command and file operation goes to the run's sandbox. An action is traced
// before it happens, and does not happen if the trace cannot be written.
package supervisor

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/mask"
)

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
		workspace: workspace.WithRules(opts.Rules).WithMemory(opts.Project.surveyFile()),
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
