// Package worker is the process that stands between a supervisor and one run's
// commands and file tools. It holds no key and no capability, and Landlock
// confines it to the run's ceiling: the most that any of its tools may do.
// When its stream closes, it kills all that it started and exits.
//
// Importing the package makes a program its own worker.
package worker

// Name is argv[0] of a worker process.
const Name = "cordon-worker"

// ViewName is argv[0] of a process in new namespaces, which builds its view and then becomes the worker.
const ViewName = "cordon-view"

// ContainerArg, as the program's only argument, makes it a container's worker,
// which takes the same Setup and then puts itself under the run's ceiling.
const ContainerArg = "--as-container-worker"
