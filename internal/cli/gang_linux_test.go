package cli_test

import "testing"

func TestAGangFindsItsPeers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.up("--nodes", "2")

	// In the first round one fails, and the other has to be stopped.
	const script = `case $BOBBIN_GANG_ROUND$RANK in 00) sleep 600;; 01) exit 1;; esac; echo $RANK/$WORLD_SIZE $LOCAL_RANK $MASTER_ADDR:$MASTER_PORT $BOBBIN_GANG_HOSTS`
	w.bobbin(sh(script, "--gang", "-n", "2", "--retries", "1", "--env", "MASTER_PORT=7")...).exits(0).printsLines(
		"0/2 0 127.0.0.1:7 127.0.0.1,127.0.0.1", "1/2 0 127.0.0.1:7 127.0.0.1,127.0.0.1")
	w.bobbin(sh(`echo "[$RANK]"`)...).exits(0).prints("[]\n")
}
