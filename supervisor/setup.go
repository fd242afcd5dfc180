package supervisor

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/model"
)

// setup is what the user can change between tasks. A task takes a copy, which all its runs share,
// so no change reaches a task that has started, nor a subagent that it starts later.
type setup struct {
	mode      policy.Mode
	model     model.Model
	modelName string
	roster    []agents.Definition
}

// SetMode replaces Options.Mode from the next task on.
func (s *Session) SetMode(mode policy.Mode) {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	s.shared.next.mode = mode
}

// SetModel replaces Options.Model and ModelName from the next task on.
// It refuses a model with which Limits.Cost could not be kept.
func (s *Session) SetModel(m model.Model, name string) error {
	if err := s.shared.checkPriced(name); err != nil {
		return err
	}
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	s.shared.next.model, s.shared.next.modelName = m, name
	return nil
}

// SetAgents replaces the roster from the next task on.
func (s *Session) SetAgents(roster []agents.Definition) {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	s.shared.next.roster = slices.Clone(roster)
}

func (s *session) nextSetup() setup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.next
}

// accept checks a task and returns the agent that it is for.
func (s setup) accept(task Task) (agents.Definition, error) {
	switch {
	case s.model == nil:
		return agents.Definition{}, usagef("a task needs a model")
	case strings.TrimSpace(task.Text) == "":
		return agents.Definition{}, usagef("the task is empty")
	case task.Agent == "":
		return orchestrator(), nil
	}
	return s.findAgent(task.Agent)
}

func (s setup) findAgent(name string) (agents.Definition, error) {
	for _, def := range s.roster {
		if def.Name == name {
			return def, nil
		}
	}
	return agents.Definition{}, usagef("no agent is named %.80q; the agents are %s", name, strings.Join(s.agentNames(), ", "))
}

func (s setup) agentNames() []string {
	names := make([]string, len(s.roster))
	for i, def := range s.roster {
		names[i] = def.Name
	}
	return names
}
