package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/cmd/cordon/internal/console"
	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/supervisor"
)

// maxNamed is how many agents one warning names.
const maxNamed = 8

func placesOf(project supervisor.Project) agents.Places {
	places := agents.Places{Project: project.Root, Home: project.Home, Records: project.TrustDir()}
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		places.UserHome = home
	}
	return places
}

// loadRoster returns the agents that a task may use, after asking about the
// project's untrusted ones. If the task wants one agent, only that one matters.
func loadRoster(ctx context.Context, project supervisor.Project, screen *console.Console, wanted string) ([]agents.Definition, error) {
	places := placesOf(project)
	roster, err := agents.Load(places)
	if err != nil {
		warn(err.Error())
	} else if canAsk() {
		if err := offerTrust(ctx, places, roster, screen, wanted); err != nil {
			return nil, err
		}
	}
	if wanted == "" {
		warnOfRoster(roster)
		return roster.Ready(), nil
	}
	named := roster.Named(wanted)
	for _, e := range named {
		for _, p := range e.Problems {
			if p.Fatal || p.Cause != "ignored" && e.Status == agents.Ready {
				warn(problemLine(places, e, p))
			}
		}
	}
	untrusted := slices.ContainsFunc(named, func(e agents.Entry) bool { return e.Status == agents.Untrusted })
	switch {
	case len(named) == 0 || len(named.Ready()) > 0:
		warnOfRoster(named)
		return roster.Ready(), nil
	case untrusted:
		return nil, usage(fmt.Errorf("the project's agent %s is untrusted", wanted), "read and approve it with `cordon agents trust "+wanted+"`")
	}
	return nil, usage(fmt.Errorf("the definition of %s was rejected", wanted), "see `cordon agents check "+wanted+"`")
}

func canAsk() bool { return console.IsTerminal(os.Stdin) && console.IsTerminal(os.Stderr) }

// offerTrust makes the approved entries ready in place. No file is read again, so what was shown is what runs.
func offerTrust(ctx context.Context, places agents.Places, roster agents.Roster, screen *console.Console, wanted string) error {
	for i, e := range roster {
		if e.Status != agents.Untrusted || wanted != "" && e.Name != wanted {
			continue
		}
		answer, err := screen.Ask(ctx, os.Stdin, os.Stderr, trustRequest(places, roster, e), "Trust it? [y/N, or s to skip the rest] ")
		if err != nil || answer == "s" {
			return ctx.Err()
		}
		if answer != "y" && answer != "yes" {
			continue
		}
		if err := places.Trust(e); err != nil {
			return usage(err, "")
		}
		roster[i].Status = agents.Ready
		for j := i + 1; j < len(roster) && roster[j].Name == e.Name; j++ {
			if roster[j].Status != agents.Rejected {
				roster[j].Status = agents.Shadowed
			}
		}
	}
	return nil
}

func warnOfRoster(roster agents.Roster) {
	var untrusted, rejected, otherModel []string
	for _, e := range roster {
		switch {
		case e.Status == agents.Untrusted:
			untrusted = append(untrusted, e.Name)
		case e.Status == agents.Rejected:
			rejected = append(rejected, e.Name)
		case e.Status == agents.Ready && slices.ContainsFunc(e.Problems, func(p agents.Problem) bool { return strings.EqualFold(p.Key, "model") }):
			otherModel = append(otherModel, e.Name)
		}
	}
	warnOfNames("untrusted project agents are left out: %s; approve one with `cordon agents trust NAME`", untrusted)
	warnOfNames("rejected definitions are left out: %s; see `cordon agents check`", rejected)
	warnOfNames("the session's model stands in for that of: %s; see `cordon agents check`", otherModel)
}

func warnOfNames(format string, names []string) {
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("and %d more", len(names)-maxNamed))
	}
	if len(names) > 0 {
		warn(fmt.Sprintf(format, plain.Line(strings.Join(names, ", "))))
	}
}
