package main

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/cmd/cordon/internal/mcpserver"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/app/config"
)

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name:        "mcp",
		Usage:       "serve the sandboxed tools to another agent, or manage the MCP servers that Cordon uses",
		UsageText:   "cordon mcp [--write] [FLAGS]\ncordon mcp list|trust|untrust",
		Description: "With no subcommand it speaks the Model Context Protocol on stdin and stdout, as one traced run.",
		Flags: append([]cli.Flag{
			// No variable: a right to write is never picked up from the environment.
			&cli.BoolFlag{Name: "write", Usage: "let the tools change the workspace", DisableDefaultText: true},
			&cli.StringFlag{Name: "dir", Usage: "serve the project of `FOLDER`, in place of the working directory's"},
		}, settingFlags(serveSettings())...),
		Action: serveMCP,
		Subcommands: []*cli.Command{
			{Name: "list", Usage: "list the configured servers", Flags: []cli.Flag{jsonFlag("print one object a line")}, Action: withServers(listServers)},
			{Name: "trust", Usage: "approve a server of the project's .mcp.json", ArgsUsage: "NAME...", Action: withServers(trustServers),
				Flags: []cli.Flag{&cli.BoolFlag{Name: "yes", Usage: "do not ask", DisableDefaultText: true}}},
			{Name: "untrust", Usage: "take an approval back", ArgsUsage: "NAME...", Action: withServers(untrustServers)},
		},
	}
}

// serveSettings has no timeout, since the run lasts as long as its client.
func serveSettings() []config.Setting {
	return slices.DeleteFunc(config.ExecSettings(), func(s config.Setting) bool { return s.Name == "timeout" })
}

func serveMCP(c *cli.Context) error {
	if c.Args().Present() {
		return helpOrUnknown(c)
	}
	if err := os.Chdir(cmp.Or(c.String("dir"), ".")); err != nil {
		return usage(err, "--dir names a project's folder")
	}
	session, project, _, err := openWithoutModel(c, serveSettings())
	if err != nil {
		return err
	}
	if console.IsTerminal(os.Stdin) {
		warn("waiting for an MCP client on stdin; name this command in your agent's configuration, or see `cordon mcp --help`")
	}
	interrupt := watchSignals(c.Context)
	// A client always reads its replies, so writes need none of the goroutine that guard adds against a stall.
	replies := guarded{stop: interrupt.stop, to: os.Stdout}
	outcome, err := session.Lend(interrupt.ctx, c.Bool("write"), func(ctx context.Context, box *supervisor.Toolbox) error {
		return mcpserver.Serve(ctx, replies, box, c.App.Version, project.Root, c.Bool("write"))
	})
	if err := cmp.Or(interrupt.err(), err); err != nil {
		return err
	}
	return exitFor(outcome)
}
