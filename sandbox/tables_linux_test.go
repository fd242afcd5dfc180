package sandbox

import (
	"os"
	"path"
	"reflect"
	"runtime"
	"testing"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

// InContainers runs tests in containers, with Landlock inside and then without.
func InContainers(t *testing.T, tests ...func(*testing.T)) {
	if none := os.Getenv("DOCKER_HOST") == ""; none && os.Getenv("CI") == "true" {
		t.Fatal("CI must set DOCKER_HOST to a private engine")
	} else if none {
		t.Skip("no container engine: set DOCKER_HOST to what .ci/dockerd prints")
	}
	defer func() { tableBackend = Spec{} }()
	for _, inside := range []string{"landlock", "gate-alone"} {
		tableBackend = Spec{Backend: Docker, maxABI: map[string]int{"gate-alone": wire.NoLandlock}[inside]}
		for _, test := range tests {
			name := path.Ext(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name())
			t.Run(inside+"/"+name[1:], test)
		}
	}
}

func TestContainerConfinementTable(t *testing.T) {
	InContainers(t, TestReadOnlyChangesNothing, TestNothingOutsideChanges, TestProtectedPathsHold, TestSecretsAreHiddenFromReaders,
		TestSecretsAreUnwritable, TestHomeAndEnvironmentAreClosed, TestOtherProcessesAreOutOfReach, TestTheSandboxItselfIsOutOfReach,
		TestNoOutsideSocket, TestSecretsInAFolderThatCannotBeListed, TestProtectedIncludeOfALinkedWorktree, TestTiersShareNoHomeOrCache,
		TestReadGrantKeepsSecretsAndClosedFolders, TestReadGrantLiftsADefault, TestWriteGrant, TestEnvGrant, TestCommandsKeepToThemselves,
		TestRacesChangeNothingOutOfBounds, TestAHeldFileIsNotCarriedIntoTheWorkspace, TestALinkedFolderAddsNoNameToAFile,
		TestARefusedCheckoutDoesNotHappen, TestACheckoutReplacesOnlyCommittedSecrets)
}

func TestContainerToolTable(t *testing.T) {
	InContainers(t, TestPlumbing, TestBytesAndStatusPassThrough, TestWriterReportsChanges, TestFileToolsMeetTheSameRules,
		TestAFileMadeBesideASecretIsReadable, TestOwnListeners, TestAClosedSocketFreesItsPort, TestADatagramPairKeepsBoundaries,
		TestWritersTakeTurns, TestWritersOfNestedProjectsTakeTurns, TestAShutCacheStopsNoLaterRun, TestCloseRemovesScratch, TestARunawayEndsAlone, TestGateAgreesWithKernel,
		TestReadsBehaveAsWithoutASandbox, TestProxyCarriesLargeTransfersSideBySide, TestProxyTokenStaysOutOfOutput, TestToolsFetchThroughTheProxy)
}

func TestContainerRestoreTable(t *testing.T) {
	InContainers(t, TestRestoreBetweenAllKinds, TestRestoreRefuses, TestRestoreKeepsWhatTheUserDoesMeanwhile,
		TestRestoreLeavesASecretClosed, TestRestoreThatWasKilledIsClearedAway)
}
