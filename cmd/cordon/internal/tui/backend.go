package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/supervisor/model/catalogue"
	"github.com/cordon/cordon/traces"
)

var errBusy = errors.New("a turn is running; wait for it, or press Esc")

// Config is what the command line settles for the UI.
type Config struct {
	// Options may lack a model. Its roster, approver and listeners are the Backend's to set.
	Options supervisor.Options
	// Agent does every task directly, if it is set.
	Agent  string
	Places agents.Places
	// OpenModel takes a name as the user typed it, and returns the model with its PROVIDER:MODEL.
	OpenModel func(name string) (model.Model, string, error)
	// Serve settles the models that a roster's aliases mean beside the session's.
	Serve func(roster []agents.Definition, sessionModel string)
	// TrustRequest words what the user is asked to trust, safe for a terminal.
	TrustRequest func(agents.Roster, agents.Entry) string
	// ModelHelp explains the choice of models, and Notes are shown at the start.
	ModelHelp string
	Notes     []string
}

// Backend is the UI's only way to the supervisor. Its methods may be called concurrently, and text from it is not escaped.
type Backend struct {
	config Config
	inbox  mailbox
	// ctx ends with Close, which waits for work.
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex
	options supervisor.Options
	session *supervisor.Session
	// interrupt is set during a turn, whose first run is root.
	interrupt context.CancelFunc
	root      string
	// contextSize is the catalogue's for the model contextOf.
	contextOf   string
	contextSize int64
}

// Status is what the next message will run with.
type Status struct {
	Session, Root string
	// Model is empty until one is chosen, and Sandbox unless one was named.
	Model, Sandbox string
	Mode           policy.Mode
	Profile        policy.Profile
	// Context is the model's size in tokens, or zero where it is unknown.
	Context int64
}

// NewBackend opens a session, or resumes the one that the options name.
func NewBackend(ctx context.Context, config Config) (*Backend, error) {
	b := &Backend{config: config, options: config.Options, inbox: mailbox{filled: make(chan struct{}, 1)}}
	b.options.OnEvent = b.observe
	b.options.OnDelta = func(d supervisor.Delta) { b.inbox.post(d) }
	b.options.Sandbox.Notify = func(line string) { b.inbox.post(Note(line)) }
	b.options.Approver, b.options.ApproverQueues, b.options.Exclusive = b.ask, true, true
	if err := b.Resume(config.Options.Resume); err != nil {
		return nil, err
	}
	for _, note := range config.Notes {
		b.inbox.post(Note(note))
	}
	b.ctx, b.cancel = context.WithCancel(ctx)
	return b, nil
}

// Close stops what is running, and returns once its processes are gone and its traces closed.
func (b *Backend) Close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.work.Wait()
	b.current().Close()
}

// Resume changes to another session, or with no id to a new one. After an error the old one stays.
func (b *Backend) Resume(id string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.session != nil && id == b.session.ID() {
		return nil
	}
	if b.interrupt != nil {
		return errBusy
	}
	b.options.Resume = id
	session, err := supervisor.NewSession(b.options)
	if err != nil {
		return err
	}
	if b.session != nil {
		b.session.Close()
	}
	b.session = session
	return nil
}

func (b *Backend) current() *supervisor.Session {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.session
}

// Status is cheap enough for every frame.
func (b *Backend) Status() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	o := &b.options
	if b.contextOf != o.ModelName {
		entry, _ := catalogue.Lookup(o.ModelName)
		b.contextOf, b.contextSize = o.ModelName, entry.Context
	}
	return Status{
		Session: b.session.ID(), Root: o.Project.Root, Model: o.ModelName, Sandbox: o.Sandbox.Backend,
		Mode: o.Mode, Profile: o.Profile, Context: cmp.Or(int64(o.Limits.Context), b.contextSize),
	}
}

// SetMode applies from the next message.
func (b *Backend) SetMode(mode policy.Mode) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.options.Mode = mode
	b.session.SetMode(mode)
}

// SetModel applies from the next message. It sends no request.
func (b *Backend) SetModel(name string) error {
	m, name, err := b.config.OpenModel(name)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.session.SetModel(m, name); err != nil {
		return err
	}
	b.options.Model, b.options.ModelName = m, name
	return nil
}

// ModelHelp explains the choice of models.
func (b *Backend) ModelHelp() string { return b.config.ModelHelp }

// Send starts a turn and returns at once. Unless it returns an error, one TurnEnd follows the turn's last event.
func (b *Backend) Send(text string) error {
	return b.begin(func(s *supervisor.Session, ctx context.Context) (supervisor.Outcome, error) {
		return s.Run(ctx, supervisor.Task{Text: text, Agent: b.config.Agent})
	})
}

// Compact starts a turn that shortens the conversation, as Send does.
func (b *Backend) Compact() error { return b.begin((*supervisor.Session).Compact) }

func (b *Backend) begin(turn func(*supervisor.Session, context.Context) (supervisor.Outcome, error)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.interrupt != nil:
		return errBusy
	case b.options.Model == nil:
		return errors.New("no model is chosen yet; /model shows the choices")
	case b.ctx.Err() != nil:
		return b.ctx.Err()
	}
	// Read for each turn, so that a definition that was edited or lost its trust is not run as it was.
	roster, _ := b.Roster() // If the approvals are unreadable, nothing is trusted, and /agents says why.
	ready := roster.Ready()
	b.config.Serve(ready, b.options.ModelName)
	session := b.session
	session.SetAgents(ready)
	ctx, cancel := context.WithCancelCause(b.ctx)
	b.interrupt = func() { cancel(sandbox.Signal(syscall.SIGINT)) }
	b.work.Go(func() {
		defer cancel(nil)
		outcome, err := turn(session, ctx)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.interrupt, b.root = nil, ""
		b.inbox.post(TurnEnd{outcome, err})
	})
	return nil
}

func (b *Backend) observe(e traces.Event) {
	if start, ok := e.Body.(traces.RunStart); ok && start.Parent == "" && start.Model != "" {
		b.mu.Lock()
		b.root = e.Run
		b.mu.Unlock()
	}
	b.inbox.post(e)
}

// Interrupt stops the turn, if there is one, with all its subagents.
func (b *Backend) Interrupt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.interrupt != nil {
		b.interrupt()
	}
}

// Kill ends every command at once, with no time to clean up.
func (b *Backend) Kill() { sandbox.KillCommands() }

// Stop ends one subagent while its parent goes on. Given the turn's own run, it is Interrupt.
func (b *Backend) Stop(run string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if run == b.root && b.interrupt != nil {
		b.interrupt()
	} else if !b.session.Stop(run) {
		return fmt.Errorf("run %.8s is not running in this session", run)
	}
	return nil
}
