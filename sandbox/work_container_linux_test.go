package sandbox_test

import (
	"testing"

	"github.com/cordon/cordon/sandbox"
)

func TestContainerWorkTable(t *testing.T) {
	sandbox.InContainers(t, TestWorkGit, TestWorkMake, TestWorkTar, TestWorkSQLite, TestWorkPython, TestWorkCargo, TestWorkNPM)
}
