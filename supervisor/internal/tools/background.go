package tools

import (
	"cmp"
	"fmt"
	"time"
)

// The tools for background commands.
const (
	ShellBackground = "shell_bg"
	ShellRead       = "shell_read"
	ShellKill       = "shell_kill"
)

// MaxJobs bounds the background commands that one run has going at once.
const MaxJobs = 16

var jobID = param{name: "id", kind: text, required: true, about: `The id that shell_bg gave, such as "bg1".`}

const runID = "The id that run_agent gave, a unique prefix of it, or the agent's name if only one background run has it."

var backgroundCatalog = map[string]tool{
	ShellBackground: {
		about: fmt.Sprintf("Start a bash command that keeps running while you go on, such as a server or a long build, and get "+
			"its id: bg1, bg2 and so on. It is confined and approved like a shell call. Do not end it with &. Your later "+
			"commands can reach it on localhost. It is killed when you give your final answer. At most %d run at once.", MaxJobs),
		params: []param{
			{name: "command", kind: text, required: true, about: "The command line. It may span several lines."},
			{name: "write", kind: boolean, writing: true,
				about: "Set true if the command is meant to change the workspace. One that starts read-only stays read-only."},
		},
	},
	ShellRead: {
		about: "Get what a background command has printed since you last read it, and its exit code if it has ended.",
		params: []param{
			jobID,
			{name: "wait", kind: integer, max: maxTimeout,
				about: "The most seconds to wait for something new: output, or the command's end. Default: no wait. At most 3600."},
		},
	},
	ShellKill: {
		about:  "Kill a background command and all that it started, and get its unread output.",
		params: []param{jobID},
	},
	"wait_agent": {
		about: "Wait for a background subagent and get its answer. Each answer is given only once. " +
			"Use this when you have nothing else to do, rather than asking again and again.",
		params: []param{
			{name: "id", kind: text, about: runID + " Leave it out to wait for all of them."},
			{name: "timeout", kind: integer, max: maxTimeout,
				about: "The most seconds to wait; the subagent goes on afterwards. Default: until it ends. At most 3600."},
		},
	},
	"stop_agent": {
		about:  "End one background subagent and its processes. Changes that it has already made stay.",
		params: []param{{name: "id", kind: text, required: true, about: runID}},
	},
}

// Patience returns how long a shell_read or wait_agent call asks to wait, or zero if it does not say.
func (a Args) Patience() time.Duration {
	return time.Duration(cmp.Or(a.Wait, a.Seconds)) * time.Second
}
