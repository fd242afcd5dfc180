package main

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/supervisor/app"
	"github.com/cordon/cordon/traces"
)

const aboutTraceSet = "ID is a run's or a session's, and may be shortened to a unique prefix. " +
	"FOLDER holds traces copied from elsewhere. With neither, it covers this project."

// traceSet is the traces that a command line names.
type traceSet struct {
	// Runs are the chosen ones, oldest first, out of all in Folder.
	Runs   []traces.Run
	Folder traces.Folder
	// Dir is where they were found, and Copied says that it is not this project's folder.
	Dir    string
	Copied bool
	// Chosen says that an id narrowed Runs.
	Chosen bool
	// Problems is the damage met so far, for reportDamage.
	Problems []error
}

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "dir", Usage: "read the traces in `FOLDER`, not this project's"}
}

func keyFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "key", Usage: "trust only the public keys in `FILE`; may be repeated"}
}

// findTraces resolves a command's [ID | FOLDER] and dirFlag, and gives each run its status and totals.
func findTraces(c *cli.Context) (*traceSet, error) {
	if set := oneOfProject(c); set != nil {
		return set, nil
	}
	set, err := locateTraces(c)
	if err != nil {
		return nil, err
	}
	set.damaged(traces.Summarise(set.Runs)...)
	return set, nil
}

// oneOfProject finds a run or a session of this project without opening the others' traces.
// It returns nil for any other command line, and leaves errors to the full search.
func oneOfProject(c *cli.Context) *traceSet {
	prefix := c.Args().First()
	if c.NArg() != 1 || c.IsSet("dir") || prefix == "" || namesPath(prefix) {
		return nil
	}
	project, _, err := findProject()
	if err != nil {
		return nil
	}
	catalog := project.Traces()
	runs := catalog.Match(prefix)
	if len(runs) == 0 {
		if sessions := catalog.Sessions(prefix); len(sessions) == 1 {
			runs = catalog.Session(sessions[0])
		}
	}
	if runs, err = selectRuns(runs, prefix); err != nil {
		return nil
	}
	return &traceSet{Runs: runs, Dir: catalog.Dir, Chosen: true}
}

// locateTraces is findTraces without the totals.
func locateTraces(c *cli.Context) (set *traceSet, err error) {
	set = &traceSet{Dir: c.String("dir")}
	ids := c.Args().Slice()
	if i := slices.IndexFunc(ids, namesPath); i >= 0 && set.Dir == "" {
		set.Dir = ids[i]
		ids = slices.Delete(ids, i, i+1)
	}
	if len(ids) > 1 {
		return nil, usage(fmt.Errorf("trace %s takes one id, not %d", c.Command.Name, len(ids)), "")
	}
	if set.Copied = set.Dir != "" || c.IsSet("dir"); !set.Copied {
		project, _, err := findProject()
		if err != nil {
			return nil, err
		}
		// A checkout that is made afresh has no traces, and verifying none would pass whatever was done to the last one's.
		if id := project.Replaced(); id != "" && c.Command.Name == "verify" {
			project.Dir = filepath.Join(filepath.Dir(project.Dir), id)
			warn("checking the traces of that earlier folder")
		}
		set.Dir = project.SessionsDir()
	}
	if _, err := os.Stat(set.Dir); err != nil && set.Copied {
		return nil, usage(err, "")
	} else if !errors.Is(err, fs.ErrNotExist) {
		set.Folder, set.Problems = traces.Find(set.Dir)
	}
	if set.Runs = set.Folder.Runs; set.Copied && len(set.Runs)+len(set.Folder.Ledgers)+len(set.Problems) == 0 {
		return nil, usage(fmt.Errorf("%s holds no trace", set.Dir), "traces are *.jsonl files; unpack an archive first")
	}
	if set.Chosen = len(ids) == 1; set.Chosen {
		set.Runs, err = selectRuns(set.Runs, ids[0])
	}
	return set, err
}

// namesPath is false for whatever could be an id, even if a file has that name.
func namesPath(arg string) bool {
	_, err := os.Stat(arg)
	return strings.Contains(arg, "/") || err == nil && strings.Trim(arg, "0123456789abcdef") != ""
}

// events streams the chosen traces, one after another. Damage ends one trace, and is kept in Problems.
func (s *traceSet) events() iter.Seq2[traces.Run, traces.Event] {
	return func(yield func(traces.Run, traces.Event) bool) {
		for _, run := range s.Runs {
			for e, err := range traces.Read(run.Trace) {
				if err != nil {
					s.damaged(err)
				} else if !yield(run, e) {
					return
				}
			}
		}
	}
}

func (s *traceSet) damaged(problems ...error) {
	for _, err := range problems {
		if errors.Is(err, traces.ErrTorn) {
			warn(err.Error())
		} else if !slices.ContainsFunc(s.Problems, func(p error) bool { return p.Error() == err.Error() }) {
			s.Problems = append(s.Problems, err)
		}
	}
}

// publicKeys returns those of keyFlag, or else the folder's own, or else this machine's.
// The note says when they prove nothing by themselves.
func (s *traceSet) publicKeys(c *cli.Context) (keys []ed25519.PublicKey, note string, err error) {
	files := c.StringSlice("key")
	if len(files) == 0 {
		home, _ := app.Home() // With no home, there is no key to find.
		if beside := filepath.Join(s.Dir, traces.PublicKeysName); s.Copied && isRegular(beside) {
			files, note = []string{beside}, "the public key came with the traces, so whoever sent them could have made both; pass one that you trust with --key"
		} else if own := filepath.Join(home, traces.PublicKeysName); isRegular(own) {
			files = []string{own}
		} else if len(s.Runs) > 0 {
			note = "no public key was found; pass one with --key"
		}
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, "", usage(err, "")
		}
		more, err := traces.ParsePublicKeys(text)
		if err != nil {
			return nil, "", usage(fmt.Errorf("%s: %w", file, err), "")
		}
		keys = append(keys, more...)
	}
	return keys, note, nil
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
