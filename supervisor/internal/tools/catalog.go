package tools

import (
	"maps"

	"github.com/cordon/cordon/policy"
)

// Shell is the name of the tool that runs commands.
const Shell = "shell"

const (
	defaultTimeout = 300
	maxTimeout     = 3600
	// maxCommand is what Linux takes as one argument of a program.
	maxCommand = 128<<10 - 1
)

var filePath = param{name: "path", kind: text, required: true, about: "The file, relative to the workspace or absolute."}

var catalog = merge(basicCatalog, backgroundCatalog, gitCatalog, reviewCatalog, webCatalog, indexCatalog)

func merge(parts ...map[string]tool) map[string]tool {
	all := map[string]tool{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

var basicCatalog = map[string]tool{
	"read_file": {
		about: "Read a text file, with line numbers. The numbers are not part of the file. A long file is cut, with a note " +
			"that gives the offset to go on from; when grep has told you where to look, read just that part. " +
			"A binary file is named, not shown.",
		params: []param{
			filePath,
			{name: "offset", kind: integer, about: "The first line to read, counting from 1. Default: 1."},
			{name: "limit", kind: integer, about: "The most lines to read. Leave it out to read as much as fits."},
		},
	},
	"list_dir": {
		about: "List the entries of one folder, leaving out what ignore files such as .gitignore exclude. " +
			"For several levels at once, use list_tree.",
		params: []param{{name: "path", kind: text, required: true, blank: true, about: `The folder; "." is the workspace.`}},
	},
	"list_tree": {
		about: "Show the folders and files below a folder as a tree, leaving out ignored ones. " +
			"The quickest way to learn how an unfamiliar project is laid out.",
		params: []param{
			{name: "path", kind: text, about: "The folder to start from. Default: the workspace."},
			{name: "depth", kind: integer, about: "How many levels to show. Default: 3."},
		},
	},
	"glob": {
		about: "Find files by the pattern of their path, leaving out ignored ones. To search inside files, use grep.",
		params: []param{{name: "pattern", kind: text, required: true,
			about: "A glob relative to the workspace. * stays within one folder, ** crosses folders and {a,b} is either: " +
				"**/*_test.go, src/**/*.{ts,tsx}."}},
	},
	"grep": {
		about: "Search the contents of files, and get each matching line with its path and line number. Ignored and binary " +
			"files are skipped. If the result is cut, narrow the pattern or the path.",
		params: []param{
			{name: "pattern", kind: text, required: true,
				about: `A regular expression in RE2 syntax (no look-around or back-references), matched against one line at a time. ` +
					`Start with (?i) to ignore case, use a|b for either, and escape literal punctuation: parse\(.`},
			{name: "path", kind: text, about: "A file or folder to search. Default: the workspace."},
		},
	},
	Shell: {
		about: "Run a bash command in the sandbox, and get its output and errors together, with its exit code. Each call " +
			"starts afresh in the workspace: cd and variables do not carry over. There is no terminal, no input and no " +
			"network. $TMPDIR is writable scratch space that lasts for your run. Long output keeps its start and its end. " +
			"To read, list or search files, prefer the file tools.",
		readOnly: " The workspace is read-only: a command that would change it is refused.",
		writing: " A command that only reads runs at once. One that changes the workspace may need the user's approval. " +
			"Git's configuration and hooks, and agent and editor configuration, can never be changed.",
		params: []param{
			{name: "command", kind: text, required: true, about: "The command line. It may span several lines."},
			{name: "timeout", kind: integer, max: maxTimeout,
				about: "Seconds after which the command and all that it started are killed. Default: 300. At most 3600."},
			{name: "write", kind: boolean, writing: true,
				about: "Set true if the command is meant to change the workspace, as a formatter, a code generator or a build " +
					"into the workspace is. Without it, such a command may be run read-only and change nothing."},
		},
	},
	"write_file": {
		about: "Create a file, with any missing folders, or replace all of an existing one. To change part of a file, " +
			"use edit_file. Read all of an existing file with read_file first: the call is refused if the file has changed " +
			"since, or you read only part. The file keeps its line ends and encoding. May need the user's approval.",
		params: []param{
			filePath,
			{name: "content", kind: text, required: true, blank: true, about: "The whole content."},
		},
	},
	"edit_file": {
		about: "Replace an exact piece of text in a file, and leave every other byte as it is. The old text must occur " +
			"exactly once, unless replace_all is set; otherwise nothing changes and the result says why. You need not " +
			"read the file first. Several edits in one turn are applied in order. May need the user's approval.",
		params: []param{
			filePath,
			{name: "old", kind: text, required: true,
				about: "The text to replace, with its exact indentation and without read_file's line numbers. " +
					"Include just enough of its surroundings to make it unique."},
			{name: "new", kind: text, required: true, blank: true, about: "The text to put in its place. Empty deletes it."},
			{name: "replace_all", kind: boolean, about: "Replace every occurrence, as in a rename. Default: false."},
		},
	},
	policy.RunAgent: {
		about: "Hand a task to a subagent and get its final answer. It starts with an empty history, sees only the task, " +
			"and can neither ask you anything nor delegate. Consecutive run_agent calls in one turn run at the same time, " +
			"so make all the independent ones together. The user does not see the answers: pass on what matters.",
		params: []param{
			{name: "agent", kind: text, required: true, roster: true, about: "The agent's name. Your instructions describe each one."},
			{name: "task", kind: text, required: true,
				about: "A brief that stands alone: the goal, the paths and facts that you already know, what may be changed, " +
					"and what the answer must contain."},
			{name: "background", kind: boolean,
				about: "Set true to get the run's id at once and go on with other work. Its answer reaches you by itself, " +
					"once, at your first turn after it ends. Default: false."},
		},
	},
}
