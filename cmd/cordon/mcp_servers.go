package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/agents/trust"
	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/app/mcpconfig"
)

func serverRequest(e mcpconfig.Entry) string {
	manner := "It runs in a sandbox, with what the entry grants"
	switch {
	case e.Server.URL != "":
		manner = "Cordon connects to that address, and no sandbox confines what answers"
	case e.Server.WriteWorkspace:
		manner += ", and can change the workspace"
	case e.Server.ReadWorkspace:
		manner += ", and can read the workspace"
	}
	return fmt.Sprintf("\nThe project's .mcp.json defines the MCP server %s:\n%s%s.\nVariables that it gets from your environment: %s.\n",
		e.Name, plain.Indent("  | ", e.Text), manner, cmp.Or(strings.Join(e.Variables, ", "), "none by name"))
}

func withServers(action func(*cli.Context, supervisor.Project, []mcpconfig.Entry) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		switch listing := c.Command.Name == "list"; {
		case len(c.Lineage()[1].LocalFlagNames()) > 0:
			return usage(fmt.Errorf("the flags before %s apply only to serving", c.Command.Name), seeHelp(c))
		case listing && c.Args().Present():
			return usage(errors.New("list takes no arguments"), seeHelp(c))
		case !listing && !c.Args().Present():
			return usage(errors.New("no server was named"), "`cordon mcp list` lists them")
		}
		project, _, err := findProject()
		if err != nil {
			return err
		}
		entries, unread := mcpconfig.Load(project, os.Getenv)
		if err = action(c, project, entries); unread != nil {
			return usage(unread, "")
		}
		return err
	}
}

func listServers(c *cli.Context, _ supervisor.Project, entries []mcpconfig.Entry) error {
	const none = "no MCP server is configured, in mcp.json of Cordon's folder or in the project's .mcp.json"
	return printListing(c, entries, nil, none, func(w io.Writer) error {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tSOURCE\tSTATUS\tPROBLEM")
		for _, e := range entries {
			fmt.Fprintf(table, "%.80s\t%s\t%s\t%s\n", plain.Line(e.Name), e.Source, e.Status, plain.Line(cmp.Or(e.Problem, "-")))
		}
		return table.Flush()
	})
}

func trustServers(c *cli.Context, project supervisor.Project, entries []mcpconfig.Entry) (declined error) {
	for _, name := range c.Args().Slice() {
		at := slices.IndexFunc(entries, func(e mcpconfig.Entry) bool { return e.Name == name && e.Source == "project" })
		if at < 0 {
			return usage(fmt.Errorf("the project's .mcp.json has no server %.80q", name), "`cordon mcp list` lists them; your own need no approval")
		}
		e := entries[at]
		switch {
		case e.Status == agents.Ready:
			fmt.Println(name, "is already trusted")
			continue
		case e.Status != agents.Untrusted:
			return usage(fmt.Errorf("%.80q is %s, so it cannot be trusted", name, e.Status), e.Problem)
		case !c.Bool("yes") && !canAsk():
			return usage(errors.New("there is no terminal to ask on"), "read its entry in .mcp.json, then pass --yes")
		}
		if approved, err := confirmTrust(c, serverRequest(e)); err != nil || !approved {
			warn(name + " stays untrusted")
			declined = exitStatus(statusIncomplete)
			continue
		}
		if err := mcpconfig.Trust(project, e); err != nil {
			return usage(err, "")
		}
		fmt.Printf("trusted %s (sha256 %s)\n", name, e.SHA256)
	}
	return declined
}

func untrustServers(c *cli.Context, project supervisor.Project, _ []mcpconfig.Entry) (mistake error) {
	for _, name := range c.Args().Slice() {
		switch had, err := trust.Servers(project.TrustDir()).Remove(name); {
		case err != nil:
			return usage(err, "")
		case had:
			fmt.Println(plain.Line(name), "is no longer trusted")
		default:
			mistake = usage(fmt.Errorf("no project server named %.80q was trusted", name), "`cordon mcp list` lists them")
		}
	}
	return mistake
}
