#!/bin/sh
# Train now and then every RETRAIN_SECONDS, importing RATINGS and ITEMS first where they are set.
# A failure, such as an empty database, leaves the active model serving and is tried again sooner.
set -u
while :; do
    if ddcf train ${RATINGS:+"$RATINGS"} ${ITEMS:+--items "$ITEMS"}; then
        ddcf models prune --keep "$KEEP_MODELS"
        sleep "$RETRAIN_SECONDS" || exit
    else
        sleep $((RETRAIN_SECONDS < 600 ? RETRAIN_SECONDS : 600)) || exit
    fi
done
