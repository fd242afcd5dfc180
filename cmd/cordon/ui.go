package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/cmd/cordon/internal/config"
	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/cmd/cordon/internal/jobcontrol"
	"github.com/cordon/cordon/cmd/cordon/internal/tui"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/model"
)

const uiName = "ui"

func uiCommand() *cli.Command {
	return &cli.Command{
		Name:      uiName,
		Usage:     "open the terminal UI, as cordon does with no command",
		UsageText: "cordon [--resume [ID]] [FLAGS]",
		Flags:     append(settingFlags(config.Settings), resumeFlag()),
		Action:    openUI,
	}
}

// orUI names the UI's command in a command line that has none.
func orUI(args []string) []string {
	if len(args) > 0 && (!strings.HasPrefix(args[0], "-") || slices.Contains([]string{"h", "help", "v", "version"}, strings.TrimLeft(args[0], "-"))) {
		return args
	}
	return append([]string{uiName}, args...)
}

func openUI(c *cli.Context) error {
	setup, err := uiConfig(c)
	if err != nil {
		return err
	}
	// Left to the runtime, this would end the process with the terminal still raw.
	interrupt := watchSignals(c.Context, syscall.SIGABRT)
	backend, err := tui.NewBackend(interrupt.ctx, setup)
	if err != nil {
		return err
	}
	// Also after a crash of the UI, so that no run outlives it and every trace is closed.
	defer backend.Close()
	err = tui.Run(interrupt.ctx, backend, interrupt.job)
	if jobcontrol.HungUp(os.Stdin) { // The failed read can come before the signal.
		interrupt.stop(signalled(syscall.SIGHUP))
	}
	if id := backend.Status().Session; backend.Resumable() {
		warn("to go on: cordon --resume " + id)
	}
	return cmp.Or(interrupt.err(), err)
}

func checkUI(c *cli.Context) error {
	switch first := c.Args().First(); {
	case c.App.Command(first) != nil:
		return usage(fmt.Errorf("a flag comes before the command %s", first), "flags follow the command's name; see `cordon --help`")
	case c.Args().Present():
		return usage(fmt.Errorf("the terminal UI takes no task, and got %q", first), `type it there, or use cordon run "TASK"`)
	case !console.IsTerminal(os.Stdin) || !console.IsTerminal(os.Stdout) || os.Getenv("TERM") == "dumb":
		return usage(errors.New("the terminal UI needs a terminal"), "`cordon run \"TASK\"` works without one; `cordon --help` lists the commands")
	}
	return checkResume(c)
}

func uiConfig(c *cli.Context) (setup tui.Config, err error) {
	if err := checkUI(c); err != nil {
		return setup, err
	}
	project, _, err := findProject()
	if err != nil {
		return setup, err
	}
	s, err := readSettings(c, project, config.Settings)
	if err != nil {
		return setup, err
	}
	places, keyed := placesOf(project), keyedProviders(os.Getenv)
	setup = tui.Config{
		Agent: s.Agent, Places: places, Notes: s.Warnings,
		ModelHelp: "Type /model PROVIDER:MODEL, with one of\n" + modelChoices +
			"\nA key must be set before Cordon starts. To keep a choice, set model in ~/.cordon/config.toml, or CORDON_MODEL.",
		OpenModel:    func(name string) (model.Model, string, error) { return openTyped(name, s.OpenAIAPI) },
		Serve:        func(roster []agents.Definition, session string) { resolveAliases(roster, "", session, keyed) },
		TrustRequest: func(roster agents.Roster, e agents.Entry) string { return trustRequest(places, roster, e) },
	}
	s.Resume = c.String("resume")
	s.SaveRule = func(rule policy.Rule) error { return config.SaveRule(project, rule) }
	s.OpenModel = func(spec string) (model.Model, error) { return openModel(spec, s.OpenAIAPI) }
	if s.ModelName != "" || len(keyed) == 1 { // Otherwise the UI explains the choices.
		err = chooseModel(&s)
	}
	servers, notes := loadServers(c.Context, project, nil)
	s.MCP, setup.Notes = servers, append(setup.Notes, notes...)
	setup.Options, setup.Notes = s.Options, append(setup.Notes, startNotes(places, s.ModelName)...)
	return setup, err
}

// openTyped opens a model by any name that --model takes.
func openTyped(name, openAIAPI string) (model.Model, string, error) {
	s := config.Config{OpenAIAPI: openAIAPI}
	if s.ModelName = strings.TrimSpace(name); s.ModelName == "" {
		return nil, "", errors.New("no model was named")
	}
	err := chooseModel(&s)
	return s.Model, s.ModelName, err
}

func startNotes(places agents.Places, modelName string) (notes []string) {
	if strings.HasPrefix(modelName, "script:") {
		notes = append(notes, "The model is scripted; the tools and the sandbox are real.")
	}
	roster, err := agents.Load(places)
	if err != nil {
		notes = append(notes, err.Error())
	}
	if slices.ContainsFunc(roster, func(e agents.Entry) bool { return e.Status == agents.Untrusted || e.Status == agents.Rejected }) {
		notes = append(notes, "Some agents are left out, as untrusted or rejected: see /agents.")
	}
	if unserved := resolveAliases(roster.Ready(), "", modelName, keyedProviders(os.Getenv)); len(unserved) > 0 && modelName != "" {
		notes = append(notes, "The session's model stands in for that of "+strings.Join(unserved, ", ")+".")
	}
	return notes
}
