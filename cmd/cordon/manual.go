package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/manual"
)

// version is set by `make install` and `make dist`. Otherwise it is what Go recorded.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the completion script for a shell",
		UsageText: "cordon completion bash|zsh|fish",
		Action: func(c *cli.Context) error {
			script, known := manual.Script(c.Args().First())
			if !known || c.NArg() != 1 {
				return usage(errors.New("completion takes the name of one shell"), "use bash, zsh or fish")
			}
			_, err := os.Stdout.Write(script)
			return err
		},
	}
}

func manCommand() *cli.Command {
	return &cli.Command{
		Name:      "man",
		Usage:     "print the man page, as roff",
		UsageText: "cordon man",
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return usage(errors.New("man takes no arguments"), "for one command, use `cordon COMMAND --help`")
			}
			_, err := fmt.Print(manual.Man(newApp())) // The running app has the parser's own help entries mixed in.
			return err
		},
	}
}

// complete answers a completion script. Its words are half typed, so they bypass the flag parser.
func complete(app *cli.App, words []string) error {
	flags := app.Command(uiName).Flags
	if len(words) == 1 {
		flags = append(flags, cli.VersionFlag)
	}
	found := manual.Complete(&cli.Command{Flags: flags, Subcommands: app.Commands}, words)
	if len(found) == 0 {
		return nil
	}
	_, err := fmt.Println(strings.Join(found, "\n"))
	return err
}
