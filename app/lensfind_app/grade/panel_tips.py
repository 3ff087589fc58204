"""What the side panel's controls mean, by their names in `Panel`."""

TIPS = {
    "view": "How the pixels become a picture. The keys C, A, U, D, S and B switch it too.",
    "beside": "A second view in each cell (V).",
    "burnout": "The burnout is the brightness that is shown as white. Lower it to see faint arcs, "
    "and raise it to see into the galaxy ([ and ]).",
    "percentile": "This percentile of the cutout's centre sets the burnout.",
    "floor": "The burnout is at least this many times the noise, so that the sky stays dark.",
    "smoothing": "The standard deviation of the Gaussian that smooths the picture.",
    "grey_sky": "Show colour only where there is signal, so that noise does not look like an arc.",
    "true_colours": "Use one burnout for all bands. Otherwise the galaxy turns white, and arcs "
    "stand out blue.",
    "inverted": "Show a single band as a negative.",
    "columns": "The number of columns.",
    "rows": "The number of rows.",
    "order": "The order of the pages to come. Home shows its top.",
    "ranking": "The scores come from the finder, or from a column of an attached table.",
    "seed": "The same seed gives the same shuffle.",
    "top": "Show only this many objects from the top of the order.",
    "where": 'Show only the objects that pass, such as: score > 0.9 and state == unseen, or "ring" '
    "in tags. Tab completes a column's name.",
    "rejected": "What to do with the objects that screening takes for artifacts or stars.",
    "caption": "A column to show under each cutout.",
    "blind": "Grade without seeing scores, ranks, the arc map or the inspector's columns (H).",
}
