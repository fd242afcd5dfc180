package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/plain"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/app"
	"github.com/cordon/cordon/supervisor/app/config"
)

func indexCommand() *cli.Command {
	return &cli.Command{
		Name:   "index",
		Usage:  "keep and search this project's index of documents",
		Action: helpOrUnknown,
		Subcommands: []*cli.Command{{
			Name:      "add",
			Usage:     "add files, folders and pages, or bring them up to date",
			UsageText: "cordon index add [FLAGS] PATH|URL...",
			Flags:     settingFlags(indexSettings()),
			Action:    addToIndex,
		}, {
			Name:      "search",
			Usage:     "print the passages that best answer a question",
			UsageText: "cordon index search [FLAGS] QUERY",
			Flags: append(settingFlags(indexSettings()), jsonFlag("print one JSON object a line"),
				&cli.IntFlag{Name: "limit", Value: 10, Usage: "print at most `N` passages"}),
			Action: searchIndex,
		}, {
			Name:      "list",
			Usage:     "list the documents",
			UsageText: "cordon index list [--json]",
			Flags:     []cli.Flag{jsonFlag("print one JSON object a line")},
			Action:    listIndex,
		}, {
			Name:      "remove",
			Usage:     "drop files, folders and pages from the index; the files themselves stay",
			UsageText: "cordon index remove PATH|URL...\ncordon index remove --all",
			Flags:     []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "delete the whole index", DisableDefaultText: true}},
			Action:    removeFromIndex,
		}},
	}
}

func indexSettings() []config.Setting {
	names := []string{"embedding-model", "sandbox", "namespaces", "image", "secret", "allow-read", "allow-host", "web"}
	return slices.DeleteFunc(slices.Clone(config.Settings), func(s config.Setting) bool { return !slices.Contains(names, s.Name) })
}

// indexSession lets the sandbox read those of the sources that lie outside the workspace: the user named them.
func indexSession(c *cli.Context, project supervisor.Project, sources []string) (*supervisor.Session, error) {
	setup, err := loadSetup(c, project, indexSettings())
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		// A link in the workspace opens nothing, since the repository chose where it leads.
		if _, err := os.Stat(source); err == nil && filepath.IsAbs(source) && !policy.Within(source, project.Root) {
			setup.Grants.Read = append(setup.Grants.Read, source)
		}
	}
	return openUnattended(c, setup, app.Index)
}

// indexSources returns the operands, with each path made absolute.
func indexSources(c *cli.Context) (project supervisor.Project, sources []string, err error) {
	if sources = c.Args().Slice(); len(sources) == 0 || slices.Contains(sources, "") {
		return project, nil, usage(errors.New("name a file, a folder or a URL"), c.Command.UsageText)
	}
	project, dir, err := findProject()
	for i, source := range sources {
		if filepath.IsAbs(source) {
			sources[i] = filepath.Clean(source)
		} else if !strings.Contains(source, "://") {
			sources[i] = filepath.Join(dir, source)
		}
	}
	return project, sources, err
}

func addToIndex(c *cli.Context) error {
	project, sources, err := indexSources(c)
	if err != nil {
		return err
	}
	session, err := indexSession(c, project, sources)
	if err != nil {
		return err
	}
	interrupt := watchSignals(c.Context)
	var shown time.Time
	report, err := session.AddToIndex(interrupt.ctx, sources, func(line string) {
		if time.Since(shown) >= time.Second {
			shown = time.Now()
			warn(line)
		}
	})
	_, lost := fmt.Print(plain.Block(report))
	return cmp.Or(interrupt.err(), err, lost)
}

func removeFromIndex(c *cli.Context) error {
	if c.Bool("all") {
		if c.Args().Present() {
			return usage(errors.New("--all takes no path"), c.Command.UsageText)
		}
		project, _, err := findProject()
		if err != nil {
			return err
		}
		return project.DeleteIndex()
	}
	project, sources, err := indexSources(c)
	if err != nil {
		return err
	}
	var absent []string
	for _, source := range sources {
		removed, err := project.RemoveFromIndex(c.Context, source)
		if err != nil {
			return err
		} else if removed == 0 {
			absent = append(absent, plain.Line(source))
		} else {
			fmt.Printf("%s: %d removed\n", plain.Line(source), removed)
		}
	}
	if len(absent) > 0 {
		return usage(fmt.Errorf("not in the index: %s", strings.Join(absent, ", ")), "`cordon index list` shows what is")
	}
	return nil
}

func searchIndex(c *cli.Context) error {
	project, _, err := findProject()
	if err != nil {
		return err
	}
	session, err := indexSession(c, project, nil)
	if err != nil {
		return err
	}
	interrupt := watchSignals(c.Context)
	hits, note, err := session.SearchIndex(interrupt.ctx, strings.Join(c.Args().Slice(), " "), c.Int("limit"))
	if err := cmp.Or(interrupt.err(), err); err != nil {
		return err
	}
	if note != "" {
		warn(note)
	}
	if len(hits) == 0 {
		warn("no passage matches")
	}
	out := bufio.NewWriter(interrupt.guard(os.Stdout))
	for _, h := range hits {
		if !c.Bool("json") {
			fmt.Fprintf(out, "%s:%d-%d  score %.2f\n%s\n", plain.Line(h.Source), h.StartLine, h.EndLine, h.Score, plain.Indent("    ", h.Text))
		} else if jsonLines(out).Encode(h) != nil {
			break // The writer keeps the error.
		}
	}
	err = out.Flush()
	return cmp.Or(interrupt.err(), err)
}

func listIndex(c *cli.Context) error {
	if c.Args().Present() {
		return usage(fmt.Errorf("list takes no argument, and got %q", c.Args().First()), c.Command.UsageText)
	}
	project, _, err := findProject()
	if err != nil {
		return err
	}
	entries, err := project.IndexEntries(c.Context)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		warn("this project's index is empty")
		return nil
	}
	return printListing(c, entries, nil, "", func(w io.Writer) error {
		fmt.Fprintln(w, "PASSAGES  VECTORS  SOURCE")
		for _, e := range entries {
			fmt.Fprintf(w, "%8d  %7d  %s\n", e.Chunks, e.Vectors, plain.Line(e.Name))
		}
		return nil
	})
}
