#!/bin/sh
# Train now and then every RETRAIN_SECONDS, importing RATINGS and ITEMS first where they are set.
set -u
while :; do
    pause=$RETRAIN_SECONDS
    if ddcf train ${RATINGS:+"$RATINGS"} ${ITEMS:+--items "$ITEMS"}; then
        ddcf models prune --keep "$KEEP_MODELS"
    elif ! ddcf models list | grep -q ' active$'; then
        # Nothing serves yet, as while the database is empty, so don't wait a day.
        pause=$((pause < 300 ? pause : 300))
    fi
    sleep "$pause" || exit
done
