package main

import (
	"errors"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/config"
	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor"
)

// settingFlags returns a flag for each setting. The flags hold text and read no variable,
// so that config judges a value in one way, wherever it comes from.
func settingFlags(settings []config.Setting) (flags []cli.Flag) {
	for _, s := range settings {
		help := s.Help + " [$" + s.Variable() + "]"
		if s.Repeats() {
			flags = append(flags, &cli.StringSliceFlag{Name: s.Name, KeepSpace: true, Usage: help})
		} else {
			flags = append(flags, &cli.StringFlag{Name: s.Name, DefaultText: s.Default, Usage: help})
		}
	}
	return flags
}

func jsonFlag(help string) cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: help, DisableDefaultText: true}
}

// execSettingsNamed picks some of the settings that need no model.
func execSettingsNamed(names ...string) []config.Setting {
	return slices.DeleteFunc(config.ExecSettings(), func(s config.Setting) bool { return !slices.Contains(names, s.Name) })
}

func invocation(c *cli.Context, settings []config.Setting) config.Invocation {
	in := config.Invocation{Settings: settings, Flags: map[string][]string{}, Getenv: os.Getenv}
	for _, s := range settings {
		switch {
		case !c.IsSet(s.Name):
		case s.Repeats():
			in.Flags[s.Name] = c.StringSlice(s.Name)
		default:
			in.Flags[s.Name] = []string{c.String(s.Name)}
		}
	}
	return in
}

// readSettings settles a command's settings, and warns of what the project's file did not get.
func readSettings(c *cli.Context, project supervisor.Project, settings []config.Setting) (config.Config, error) {
	settled, err := config.Load(project, invocation(c, settings))
	if err != nil {
		return settled, usage(errors.New(plain.Line(err.Error())), "")
	}
	for _, warning := range settled.Warnings {
		warn(plain.Line(warning))
	}
	return settled, settleBackend(c, &settled.Sandbox)
}
