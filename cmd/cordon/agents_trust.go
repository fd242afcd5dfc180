package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/agents/trust"
	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/supervisor/app"
)

func trustAgents(c *cli.Context, places agents.Places, roster agents.Roster) error {
	if !c.Args().Present() {
		return needsName(c)
	}
	var pending []agents.Entry
	for _, name := range c.Args().Slice() {
		named := roster.Named(name)
		at := slices.IndexFunc(named, func(e agents.Entry) bool { return e.Status == agents.Untrusted })
		switch {
		case len(named) == 0:
			return noSuchAgent(name)
		case at >= 0:
			pending = append(pending, named[at])
		case named[0].Status == agents.Rejected && !slices.ContainsFunc(named.Ready(), func(d agents.Definition) bool { return d.Source == named[0].Source }):
			return usage(fmt.Errorf("%s was rejected, so it cannot be trusted", shortPath(places, named[0])), "see `cordon agents check "+name+"`")
		default:
			fmt.Println(name, "is already trusted")
		}
	}
	var declined error
	for _, e := range pending {
		if approved, err := confirmTrust(c, trustRequest(places, roster, e)); err != nil {
			return err
		} else if !approved {
			warn(e.Name + " stays untrusted")
			declined = exitStatus(statusIncomplete)
			continue
		}
		if err := places.Trust(e); err != nil {
			return usage(err, "")
		}
		fmt.Printf("trusted %s (%s, sha256 %s)\n", e.Name, e.Tools.Tier(), e.SHA256)
	}
	return declined
}

func canAsk() bool { return console.IsTerminal(os.Stdin) && console.IsTerminal(os.Stderr) }

// trustPrompt asks on the terminal about the agents and servers that a task finds untrusted.
func trustPrompt(screen *console.Console, places agents.Places) func(context.Context, app.TrustRequest) bool {
	skipAgents := false
	return func(ctx context.Context, r app.TrustRequest) bool {
		var answer string
		var err error
		if r.Server != nil {
			answer, err = screen.Ask(ctx, os.Stdin, os.Stderr, serverRequest(*r.Server), "Trust it? [y/N] ")
		} else if !skipAgents {
			answer, err = screen.Ask(ctx, os.Stdin, os.Stderr, trustRequest(places, r.Roster, r.Agent), "Trust it? [y/N, or s to skip the rest] ")
			skipAgents = err != nil || answer == "s"
		}
		return err == nil && (answer == "y" || answer == "yes")
	}
}

func confirmTrust(c *cli.Context, request string) (bool, error) {
	if c.Bool("yes") {
		return true, nil
	}
	if !canAsk() {
		return false, usage(errors.New("there is no terminal to ask on"), "read it with `cordon agents show NAME`, then pass --yes")
	}
	answer, err := new(console.Console).Ask(c.Context, os.Stdin, os.Stderr, request, "Trust it? [y/N] ")
	return err == nil && (answer == "y" || answer == "yes"), nil
}

// untrustAgents also takes the name of a file that is gone, which could otherwise come back trusted.
func untrustAgents(c *cli.Context, places agents.Places, roster agents.Roster) error {
	if !c.Args().Present() {
		return needsName(c)
	}
	var mistake error
	for _, name := range c.Args().Slice() {
		had, err := trust.Agents(places.Records).Remove(name)
		switch named := roster.Named(name); {
		case err != nil:
			return usage(err, "")
		case had:
			fmt.Println(name, "is no longer trusted")
		case len(named) == 0:
			mistake = noSuchAgent(name)
		case named[0].Source == agents.SourceProject || named[0].NeedsTrust:
			fmt.Println(name, "was not trusted")
		default:
			mistake = usage(fmt.Errorf("%s is a %s agent, which needs no approval", name, named[0].Source), "")
		}
	}
	return mistake
}
