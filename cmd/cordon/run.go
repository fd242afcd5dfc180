package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/config"
	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/cmd/cordon/internal/piped"
	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/cmd/cordon/internal/view"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/traces"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:        "run",
		Usage:       "do one task: the answer on stdout, progress on stderr",
		UsageText:   "cordon run [FLAGS] TASK [-]\ncordon run --resume [ID] [FLAGS] [TASK]",
		Description: "Text that is piped to stdin is added to the TASK, or is the task if there is none; a - waits for it however long it takes. Nobody can then be asked for approval.",
		Flags: append(settingFlags(config.Settings),
			resumeFlag(),
			jsonFlag("print trace events on stdout, in place of the answer and progress")),
		Action: runTask,
	}
}

func resumeFlag() cli.Flag {
	return &cli.StringFlag{Name: "resume", Usage: "go on with session `ID`, or with no ID the one that was active last"}
}

func checkResume(c *cli.Context) error {
	if c.IsSet("resume") && c.String("resume") == "" {
		return usage(errors.New("the id for --resume is empty"), "`cordon sessions` lists this project's sessions")
	}
	return nil
}

func runTask(c *cli.Context) error {
	settings, err := runSettings(c)
	if err != nil {
		return err
	}
	task, skippedStdin, err := readTask(c, settings.Limits.Timeout)
	if err != nil {
		return err
	}
	options := settings.Options
	options.Resume = c.String("resume")
	interrupt := watchSignals(c.Context)
	var screen console.Console
	stdout := interrupt.guard(screen.Writer(os.Stdout))
	options.OnEvent = view.NewProgress(interrupt.guardProgress(screen.Writer(os.Stderr))).Show
	options.Sandbox.Notify = notifyOn(screen.Writer(os.Stderr))
	if c.Bool("json") {
		lines := jsonLines(stdout)
		options.OnEvent = func(e traces.Event) { _ = lines.Encode(e) } // the guard stops the run
	}
	if !slices.Contains(c.Args().Slice(), "-") && console.IsTerminal(os.Stdin) && console.IsTerminal(os.Stderr) {
		options.Approver = screen.Approver(os.Stdin, os.Stderr)
	}
	options.Agents, err = loadRoster(interrupt.ctx, options.Project, &screen, settings.Agent)
	if err := cmp.Or(interrupt.err(), err); err != nil {
		return err
	}
	warnOfNames("the session's model stands in for that of: %s; an alias needs ANTHROPIC_API_KEY or OPENROUTER_API_KEY, and a session that is not scripted",
		resolveAliases(options.Agents, settings.Agent, options.ModelName, keyedProviders(os.Getenv)))
	var notes []string
	options.MCP, notes = loadServers(interrupt.ctx, options.Project, &screen)
	for _, note := range notes {
		warn(note)
	}
	session, err := supervisor.NewSession(options)
	if err != nil {
		return err
	}
	if strings.HasPrefix(options.ModelName, "script:") {
		warn("the model is scripted (" + plain.Line(options.ModelName) + "); the tools and the sandbox are real")
	}
	outcome, err := session.Run(interrupt.ctx, supervisor.Task{Text: task, Agent: settings.Agent})
	if !c.Bool("json") {
		printAnswer(stdout, outcome.Answer)
		if outcome.Status == traces.Stopped {
			warn("to go on: cordon run --resume " + session.ID())
		}
	}
	if err := cmp.Or(interrupt.err(), err); err != nil {
		return err
	}
	if skippedStdin && outcome.Status == traces.Done && piped.Unread(os.Stdin) {
		outcome.Status, outcome.Reason = traces.Incomplete, "stdin came after the task had begun, and the model did not get it; "+waitHint
	}
	return conclude(outcome)
}

func runSettings(c *cli.Context) (s config.Config, err error) {
	if err := checkResume(c); err != nil {
		return s, err
	}
	if err := checkTaskArguments(c); err != nil {
		return s, err
	}
	project, _, err := findProject()
	if err != nil {
		return s, err
	}
	if s, err = readSettings(c, project, config.Settings); err != nil {
		return s, err
	}
	s.SaveRule = func(rule policy.Rule) error { return config.SaveRule(project, rule) }
	err = chooseModel(&s)
	return s, err
}

// printAnswer gives a file or a pipe the answer's own bytes, and a terminal only text.
func printAnswer(stdout io.Writer, answer string) {
	if answer == "" {
		return
	}
	if console.IsTerminal(os.Stdout) {
		answer = plain.Block(answer)
	}
	fmt.Fprintln(stdout, strings.TrimSuffix(answer, "\n"))
}

func conclude(outcome supervisor.Outcome) error {
	if outcome.Status == traces.Done {
		return nil
	}
	warn(fmt.Sprintf("%s: %s", outcome.Status, plain.Line(outcome.Reason)))
	if outcome.Status == traces.Failed {
		return exitStatus(statusFailed)
	}
	return exitStatus(statusIncomplete)
}
