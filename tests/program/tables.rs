//! Tables and ESRI grids as people save them: read rightly, or refused with the cause and the place.

use crate::common;

use std::fs;
use std::process::Output;

use common::{command, read_npy, stderr};

const NAN: f32 = f32::NAN;

/// What the program printed, and the rows that it read.
fn read(bytes: &[u8], options: &str) -> (Output, String) {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("input"), bytes).unwrap();
    let output =
        command(scratch.path(), &format!("run input -n 0 --device cpu -o out.npy {options}")).output().unwrap();
    let rows = output.status.success().then(|| {
        let (shape, values) = read_npy(&scratch.path().join("out.npy"));
        format!("{:?}", values.chunks(shape[1] as usize).collect::<Vec<_>>())
    });
    (output, rows.unwrap_or_default())
}

#[track_caller]
fn assert_reads<const N: usize>(text: impl AsRef<[u8]>, expected: &[[f32; N]]) {
    let (output, rows) = read(text.as_ref(), "");
    assert_eq!(rows, format!("{expected:?}"), "{:?}: {}", String::from_utf8_lossy(text.as_ref()), stderr(&output));
}

#[test]
fn one_table_in_many_dresses() {
    let expected = [[8.5, 1200.0, -3.0], [5.0, 16.25, 2.0], [7.0, 0.5, 4.0]];
    for text in [
        "8.5,1200,-3\n5,16.25,2\n7,.5,4",
        "\u{feff}8.5, 1200, -3\r\n5, 16.25, 2\r\n\r\n7, 0.5, 4\r\n\u{1a}",
        "8.5\t1200\t-3\t\r5\t16.25\t2\t\r7\t0.5\t4\t\r",
        "8.5 1200 -3\n\t\n5 16.25 2\n7 0.5 4\n",
        "8.5,1200,-3\n\t\n5,16.25,2\n7,0.5,4\n",
        "sep=;\n8,5;1.200;−3\n5;16,25;2\n7;0,5;4\n",
        "8,5 1200 -3\n5 16,25 2\n7 0,5 4\n",
        "\"8.5\",\"1,200\",\"-3\"\n\"5\",\"16.25\",\"2\"\n\"7\",\"0.5\",\"4\"\n",
        "# comment\n  8.5D0  1.2E+003 \t-3 # remark\n  5  16.25  +2\n% comment\n  7  5d-1  4\n",
        "3 3\n8.5 1200 -3\n5 16.25 2\n7 0.5 4\nSaved on 3 May by the logger\n",
        "Run 7, plate 2,,\n,,\na,b,c\n-,-,-\n8.5,1200,-3\n5,16.25,2\n7,0.5,4\n,,\n,,\n",
        ",0,1,2\n0,8.5,1200,-3\n1,5,16.25,2\n2,7,0.5,4\n",
        "0,1,2\n8.5,1200.0,-3.0\n5.0,16.25,2.0\n7.0,0.5,4.0\n",
        "lat,10.5,11.0,11.5\n40.2,8.5,1200,-3\n40.1,5,16.25,2\n40.0,7,0.5,4\n",
        ",10.5,11.0,11.5\n40.2,8.5,1200,-3\n40.1,5,16.25,2\n40.0,7,0.5,4\n",
        "\"V1\" \"V2\" \"V3\"\n\"1\" 8.5 1200 -3\n\"2\" 5 16.25 2\n\"3\" 7 0.5 4\n",
        "well,a,b,c,remarks\nA,8.5,1200,-3,ok\nB,5,16.25,2,\"wet, cold\"\nC,7,0.5,4,ok\n",
        "a,b,c,\n8.5,1200,-3,0\n5,16.25,2,1\n7,0.5,4,2\n",
        "NCOLS 3\nNROWS 3\nXLLCENTER 1,5\nYLLCENTER 2\nDX 1\nDY 2\n8,5 1200 -3 5\n16,25 2 7 0,5 4",
    ] {
        assert_reads(text, &expected);
    }
    let text = "\u{feff}Höhe\n8.5\t1200\t-3\n5\t16.25\t2\n7\t0.5\t4\n";
    assert_reads(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &expected);
    assert_reads(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), &expected);
    assert_reads(b"H\xf6he\n8.5|1200|-3\n5|16.25|2\n7|0.5|4\n", &expected);
}

#[test]
fn missing_cells_keep_their_place() {
    assert_reads(",2,9\n#N/A,inf,1\n4,NA,\n", &[[NAN, 2.0, 9.0], [NAN, NAN, 1.0], [4.0, NAN, NAN]]);
    assert_reads(",,\n,2,\n1,3,4\n", &[[NAN, NAN, NAN], [NAN, 2.0, NAN], [1.0, 3.0, 4.0]]);
    assert_reads("Title,,\n,,\n5,,1\n2,3,4\n", &[[5.0, NAN, 1.0], [2.0, 3.0, 4.0]]);
    assert_reads("a,b,c\n5,2,\n3,4,\n", &[[5.0, 2.0, NAN], [3.0, 4.0, NAN]]);
    assert_reads("ncols 2\nnrows 1\nNODATA_value -3.40282e+38\n-3.4028234663852886e+38 5", &[[NAN, 5.0]]);
}

#[test]
fn numbers_that_look_like_labels_stay_data() {
    assert_reads("0,1,2\n3,4,5\n", &[[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]);
    assert_reads("a,b\n1,7\n2,8\n3,9\n", &[[1.0, 7.0], [2.0, 8.0], [3.0, 9.0]]);
    assert_reads("1,5\n2,5\n", &[[1.0, 5.0], [2.0, 5.0]]);
    assert_reads("height\n4\n6\n", &[[4.0], [6.0]]);
    assert_reads("7", &[[7.0]]);
}

#[test]
fn a_long_count_over_other_integers_is_a_header() {
    assert_reads("0,1,2,3,4,5\n9,4,7,7,1,8\n", &[[9.0, 4.0, 7.0, 7.0, 1.0, 8.0]]);
}

#[test]
fn size_folds_one_value_a_line() {
    assert_eq!(read(b"1.0e+00 \n2 \n3 \n4 \n5 \n6 \n", "--size 3x2").1, "[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]");
    assert!(stderr(&read(b"1\n2\n3\n", "--size 2").0).contains("it has 3 values"));
}

#[test]
fn what_is_doubtful_is_refused_with_its_place() {
    for (text, cause) in [
        ("1,2,3\n4,5\n6,7,8\n", "line 2 has 2 cells"),
        ("1 2\n4 5 6\n6 7 8\n1 2 3\n", "line 1 has 2 cells"),
        ("1,2,3\n4,5,6\n7,8", "line 3 has 2 cells"),
        ("1,x2,3\n4,5,6\n7,8,9\n", "line 1, column 2: \"x2\" is not a number"),
        ("1,2,3\n4,5,6\n7,8,9e\n", "line 3, column 3"),
        ("1,234\t5\n6\t7\n", "line 1: the comma in \"1,234\" could mark decimals or thousands"),
        ("1,5;2\n2.5;3\n", "line 2, column 1: \"2.5\" has a decimal point"),
        (",1,2,7\n3,4,5,6\n5,7,8,9\n9,1,2,3\n", "line 1 could be a header"),
        ("1e39,1\n", "beyond the range of f32"),
        ("1e999,1\n", "beyond the range of f32"),
        ("", "it is empty"),
        ("only words\n", "nor a table of numbers"),
        ("ncols 2\nnrows 2\n1 2 3", "ends after 3 of the 4 values"),
        ("ncols 2\nnrows 1\n1 2\n3", "line 4: there are more values"),
        ("ncols 2\n1 2", "lacks nrows"),
    ] {
        let (output, _) = read(text.as_bytes(), "");
        assert!(output.status.code() == Some(2) && stderr(&output).contains(cause), "{text:?}: {}", stderr(&output));
    }
}

#[test]
fn bytes_that_are_not_utf8_do_no_harm_outside_the_numbers() {
    let expected = [[1234.5, -2.0], [3.0, 4.0]];
    assert_reads(b"H\xf6he\n1234,5;-2\n3;4\n", &expected);
    assert_reads(b"Measured at 20\xb0 today\n1234.5 -2\n3 4\n", &expected);
    assert_reads(b"\xb5,\xe2\xfb\xf1\n1234.5,-2\n3,4\n", &expected);
    assert_reads(b"K\xf6ln,1234.5,-2\n\xce\xec\xf1\xea,3,4\n", &expected);
    assert_reads([&b"# 20\xb0C\n"[..], "1234.5,−2\n3,4\n".as_bytes()].concat(), &expected);
}

#[test]
fn a_damaged_number_is_refused_at_its_place() {
    let never_written = [b"1,2,3\n".repeat(900), b"4,5\0\0\0\x005,6\n7,8,9\n".into()].concat();
    for (table, place) in [
        (&b"101,102,103\n104,1\x005,106\n107,108,109\n"[..], "line 2, column 2"),
        (&never_written, "line 901, column 2"),
        (b"1,2,3\n4,\x965,6\n", "line 2, column 2"),
        (b"H\xf6he\n1\xa0234,5;-2\n3;4\n", "line 2, column 1"),
        (b"ncols 2\nnrows 1\n1 \x962\n", "line 3, column 2"),
        // These have the looks of an index, a last column of remarks, a heading, a corner and a footer.
        (b"\x961,2\n\x963,4\n", "line 1, column 1"),
        (b"1,2\xa0\n3,4\xa0\n", "line 1, column 2"),
        (b"A,\x961,\x962\nB,3,4\nC,5,6\n", "line 1, column 2"),
        (b"\xff,2,3\n4,5,6\n7,8,9\n", "line 1, column 1"),
        (b"1\n2\n3\x004\n", "line 3, column 1"),
    ] {
        let said = stderr(&read(table, "").0);
        assert!(said.contains(place) && said.contains("save it as UTF-8"), "{table:?}: {said}");
    }
}

#[test]
fn utf16_without_its_mark_is_refused() {
    for text in ["1,2,3\n4,5′,6\n7,8,9\n", "Höhe\n1\t2\n3\t4\n", "−1\t−2\n3\t4\n5\t6\n", "1 2\n–3 4\n", "7"] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let (output, _) = read(&text.encode_utf16().flat_map(order).collect::<Vec<_>>(), "");
            assert!(stderr(&output).contains("save it as UTF-8"), "{text:?}: {}", stderr(&output));
        }
    }
}

#[test]
fn options_overrule_the_guesses() {
    for (text, options, expected) in [
        ("400,500\n1,2\n", "--header yes", "[[1.0, 2.0]]"),
        ("Title\nx,y\n1,2\n3,4\n", "--header yes", "[[1.0, 2.0], [3.0, 4.0]]"),
        ("0,1\n1.5,2.5\n", "--header no", "[[0.0, 1.0], [1.5, 2.5]]"),
        ("7,1\n9,2\n", "--index yes", "[[1.0], [2.0]]"),
        ("id,a\n1,5\n2,6\n", "--index no", "[[1.0, 5.0], [2.0, 6.0]]"),
        (",0,1\n0,5,6\n1,7,8\n", "--header no", "[[NaN, 0.0, 1.0], [0.0, 5.0, 6.0], [1.0, 7.0, 8.0]]"),
        (",1,2,7\n3,4,5,6\n5,7,8,9\n9,1,2,3\n", "--header --window 0,0,1,3", "[[4.0, 5.0, 6.0]]"),
        ("1:2\n3:4\n", "--delimiter :", "[[1.0, 2.0], [3.0, 4.0]]"),
        ("1 234\t5\n6\t7\n", "--delimiter tab", "[[1234.0, 5.0], [6.0, 7.0]]"),
        ("1,5\n2,5\n", "--decimal comma", "[[1.5], [2.5]]"),
        ("1,234\t5\n6\t7\n", "--decimal point", "[[1234.0, 5.0], [6.0, 7.0]]"),
        ("1.234;5\n6;7\n", "--decimal ,", "[[1234.0, 5.0], [6.0, 7.0]]"),
    ] {
        let (output, rows) = read(text.as_bytes(), options);
        assert_eq!(rows, expected, "{text:?} {options}: {}", stderr(&output));
    }
    assert!(stderr(&read(b"ncols 1\nnrows 1\n5", "--index no").0).contains("are for tables"));
}

#[test]
fn an_empty_last_column_is_dropped_with_a_notice() {
    let (output, rows) = read(b"1,2,\n3,4,\n", "");
    assert_eq!(rows, "[[1.0, 2.0], [3.0, 4.0]]");
    assert!(stderr(&output).contains("a column with no value"));
}

#[test]
fn points_that_scan_a_grid_are_that_grid() {
    for text in [
        "0 1 1\n1 1 2\n2 1 3\n0 0 4\n1 0 5\n2 0 6\n",
        "0 0 1\n1 0 2\n2 0 3\n0 1 4\n1 1 5\n2 1 6\n",
        "2 1 3\n1 1 2\n0 1 1\n0 0 4\n1 0 5\n2 0 6\n",
        "0 0 4\n0 1 1\n1 0 5\n1 1 2\n2 0 6\n2 1 3\n",
        "# lat lon t\n9 0 1\n9 0.333 2\n9 0.667 3\n8 0 4\n8 0.333 5\n8 0.667 6\n",
        ",Height,Easting (m),Northing (m)\n0,1,0,9\n1,2,10,9\n2,3,24,9\n3,4,0,8\n4,5,10,8\n5,6,24,8\n",
    ] {
        assert_reads(text, &[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    }
    assert_reads("0 0 1\n1 0 2\n2 0 3\n0 1 4\n2 1 6\n", &[[1.0, 2.0, 3.0], [4.0, NAN, 6.0]]);
    assert_reads("x,y,z\n0,3,1\n1,3,2\n0,2,3\n1,2,4\n0,0,5\n1,0,6\n", &[[1.0, 2.0], [3.0, 4.0], [NAN; 2], [5.0, 6.0]]);
    let (_, rows) = read(b"lon,lat,u,v\n0,1,1,5\n1,1,2,6\n0,0,3,7\n1,0,4,8\n", "--field v");
    assert_eq!(rows, "[[5.0, 6.0], [7.0, 8.0]]");
}

#[test]
fn other_lists_of_points_are_refused_with_the_way_out() {
    let lines = |line: fn(usize) -> String| (0..16).map(line).collect::<String>();
    for (text, cause) in [
        ("x,y,z\n3,1,5\n2,7,6\n".into(), "no grid"),
        ("lat,lon,t\n1,4,5\n2,7,6\n".into(), "no grid"),
        ("x,y,z\n0,0,5\n1,0,6\n0,1,7\n1,1,8\n0,0,9\n".into(), "line 6 repeats"),
        ("x,y,z\n0,0,5\n,0,6\n0,1,7\n1,1,8\n".into(), "line 3: the point lacks"),
        (lines(|i| format!("{} {} 1\n", i * 7 % 16 % 4, i * 7 % 16 / 4)), "not in the order"),
        (lines(|i| format!("{} {} 1\n", 500_000 + i * 37 % 101, 4_100_000 + i * 59 % 103)), "no grid"),
    ] {
        let message = stderr(&read(text.as_bytes(), "").0);
        assert!(message.contains(cause) && message.contains("--index no"), "{text}: {message}");
        assert!(read(text.as_bytes(), "--index no").0.status.success(), "{text}");
    }
}

#[test]
fn three_columns_are_not_always_points() {
    assert_reads("0 0 5\n1 0 6\n2 1 7\n1 1 8\n", &[[0.0, 0.0, 5.0], [1.0, 0.0, 6.0], [2.0, 1.0, 7.0], [1.0, 1.0, 8.0]]);
    assert_reads("1 1 1\n".repeat(20), &[[1.0; 3]; 20]);
    let ramp: Vec<[f32; 3]> = (0..20u8).map(|row| [0.0, 1.0, 2.0].map(|col| f32::from(row) + 100.0 * col)).collect();
    assert_reads(ramp.iter().map(|[a, b, c]| format!("{a},{b},{c}\n")).collect::<String>(), &ramp);
}

#[test]
fn a_long_column_that_counts_the_rows_is_an_index_under_any_name() {
    assert_reads("sample,a\n1,5\n2,3\n3,8\n4,1\n5,9\n6,2\n", &[[5.0], [3.0], [8.0], [1.0], [9.0], [2.0]]);
}
